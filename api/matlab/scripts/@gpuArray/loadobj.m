function g = loadobj(stored)
  g = gpuArray(stored.ref);
end
