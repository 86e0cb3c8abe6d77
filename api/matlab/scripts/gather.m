function varargout = gather(varargin)
  % GATHER  Copy gpuArrays to the host. Other values are returned as they are.
  varargout = varargin;
  for i = find(cellfun('isclass', varargin, 'gpuArray'))
    varargout{i} = gpulib_call('gather', varargin{i});
  end
end
