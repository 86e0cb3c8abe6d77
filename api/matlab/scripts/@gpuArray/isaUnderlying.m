function answer = isaUnderlying(x, name)
  [~, like] = gpulib_mex('describe', x.ref);
  answer = isa(like, name);
end
