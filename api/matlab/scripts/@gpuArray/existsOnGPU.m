function answer = existsOnGPU(x)
  % False once the device has been reset.
  answer = gpulib_mex('exists', x.ref);
end
