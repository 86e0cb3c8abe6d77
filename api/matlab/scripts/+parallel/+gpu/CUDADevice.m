classdef CUDADevice < handle
  % What gpuDevice returns.
  properties (SetAccess = private)
    Name
    Backend
    Index
    ComputeCapability
    SupportsDouble = true
    DeviceSupported = true
    SIMDWidth = 32
    MaxThreadsPerBlock
    MaxShmemPerBlock
    MaxThreadBlockSize
    MaxGridSize
    MultiprocessorCount
    TotalMemory
  end
  properties (Dependent)
    AvailableMemory
  end

  methods
    function device = CUDADevice()
      facts = rmfield(gpulib_mex('device'), {'Count', 'AvailableMemory'});
      for name = fieldnames(facts)'
        device.(name{1}) = facts.(name{1});
      end
    end

    function bytes = get.AvailableMemory(~)
      bytes = getfield(gpulib_mex('device'), 'AvailableMemory');
    end

    function wait(~)
      % Computes all that is pending, and waits for it.
      gpulib_mex('wait');
    end

    function reset(device)
      % Frees every gpuArray and CUDAKernel.
      gpulib_mex('reset', device.Index);
    end
  end
end
