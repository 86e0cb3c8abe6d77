function g = gpuArray(x)
  % GPUARRAY  Copy a numeric or logical array to the device.
  %   It is a class in an @ folder because Octave takes any classdef object to be false.
  if nargin == 0
    x = gpulib_mex('put', []);
  elseif isobject(x) && isa(x, 'gpuArray')
    g = x;
    return
  elseif ~iscell(x) || ~isa(x{1}, 'uint64')
    x = gpulib_mex('put', x);
  end
  g = class(struct('ref', {x}, 'owner', onCleanup(@() gpulib_mex('free', x))), 'gpuArray');
end
