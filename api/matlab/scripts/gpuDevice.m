function device = gpuDevice(index)
  % GPUDEVICE  The device in use, which GPULIB_BACKEND chooses.
  %   gpuDevice(INDEX) selects one of that backend's devices, and gpuDevice([]) none. Both free
  %   every gpuArray and CUDAKernel.
  if nargin > 0
    gpulib_mex('reset', index);
  end
  device = [];
  if nargin == 0 || ~isempty(index)
    device = parallel.gpu.CUDADevice();
  end
end
