function disp(x)
  if existsOnGPU(x)
    disp(gather(x));
  else
    disp('Data no longer exists on the device.');
  end
end
