classdef CUDAKernel < handle
  % CUDAKERNEL  A CUDA kernel, which feval runs.
  %   k = parallel.gpu.CUDAKernel(PTX, CUFILE or PROTOTYPE [, NAME]), where PTX is a path or text
  %   k = parallel.gpu.CUDAKernel(CUFILE [, NAME]), where NAME may be like 'get_nans<double>'
  properties
    ThreadBlockSize = [1 1 1]
    GridSize = [1 1 1]
    SharedMemorySize = 0
  end
  properties (SetAccess = private)
    MaxThreadsPerBlock
    EntryPoint
    MaxNumLHSArguments
    NumRHSArguments
    ArgumentTypes
  end
  properties (Access = private)
    ref
    limits
  end

  methods
    function k = CUDAKernel(code, prototype, name)
      code = char(code);
      if nargin < 2, prototype = ''; end
      if nargin < 3, name = ''; end
      is_source = ~isempty(regexp(code, '\.cu$|__global__', 'once')) && isempty(strfind(code, '.entry'));
      if nargin == 2 && is_source && isempty(regexp(char(prototype), '\*|\.cu$', 'once'))
        [prototype, name] = deal('', prototype);
      end
      facts = gpulib_mex('kernel', code, char(prototype), char(name));
      k.ref = facts.ref;
      k.limits = gpulib_mex('device');
      k.limits.MaxShmemPerBlock = facts.MaxSharedMemorySize;
      for field = {'MaxThreadsPerBlock', 'EntryPoint', 'MaxNumLHSArguments', 'NumRHSArguments', 'ArgumentTypes'}
        k.(field{1}) = facts.(field{1});
      end
    end

    function delete(k)
      if ~isempty(k.ref)
        gpulib_mex('free', k.ref);
      end
    end

    function set.ThreadBlockSize(k, value)
      value = extents('ThreadBlockSize', value, k.limits.MaxThreadBlockSize);
      if prod(value) > k.MaxThreadsPerBlock
        error('gpulib:value', 'ThreadBlockSize has %d threads; MaxThreadsPerBlock is %d', ...
              prod(value), k.MaxThreadsPerBlock);
      end
      k.ThreadBlockSize = value;
    end

    function set.GridSize(k, value)
      k.GridSize = extents('GridSize', value, k.limits.MaxGridSize);
    end

    function set.SharedMemorySize(k, value)
      value = double(gather(value));
      if ~isscalar(value) || value ~= fix(value) || value < 0 || value > k.limits.MaxShmemPerBlock
        error('gpulib:value', 'SharedMemorySize must be an integer from 0 to %d', k.limits.MaxShmemPerBlock);
      end
      k.SharedMemorySize = value;
    end

    function varargout = feval(k, varargin)
      % The outputs are the kernel's non-const pointers, in order. The inputs never change.
      [varargout{1:max(nargout, min(k.MaxNumLHSArguments, 1))}] = gpulib_call( ...
          'feval', k.ref, [k.GridSize, k.ThreadBlockSize, k.SharedMemorySize], varargin{:});
    end

    function setConstantMemory(k, varargin)
      % Takes pairs of a name and a value, whose bytes are copied without conversion.
      if mod(numel(varargin), 2) ~= 0
        error('gpulib:value', 'setConstantMemory takes pairs of a name and a value');
      end
      for i = 1:2:numel(varargin)
        gpulib_mex('constant', k.ref, char(varargin{i}), gather(varargin{i + 1}));
      end
    end

    function answer = existsOnGPU(k)
      answer = gpulib_mex('exists', k.ref);
    end
  end
end

function value = extents(name, value, limits)
  value = double(gather(value(:)'));
  count = numel(value);
  if count < 1 || count > 3 || any(value ~= fix(value) | value < 1 | value > limits(1:count))
    error('gpulib:value', '%s must be 1 to 3 positive integers, up to [%d %d %d]', name, limits);
  end
  value(count + 1:3) = 1;
end
