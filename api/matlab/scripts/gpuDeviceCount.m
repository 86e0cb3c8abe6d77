function count = gpuDeviceCount(varargin)
  % GPUDEVICECOUNT  How many devices the backend in use has.
  count = getfield(gpulib_mex('device'), 'Count');
end
