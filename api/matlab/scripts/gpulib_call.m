function varargout = gpulib_call(command, varargin)
  % Internal: calls the MEX file, to which a gpuArray is a cell that holds its handle.
  for i = 1:numel(varargin)
    if isa(varargin{i}, 'gpuArray')
      varargin{i} = gpulib_ref(varargin{i});
    elseif isa(varargin{i}, 'string')
      varargin{i} = char(varargin{i});
    end
  end
  [varargout{1:nargout}] = gpulib_mex(command, varargin{:});
  for i = find(cellfun('isclass', varargout, 'cell'))
    varargout{i} = gpuArray(varargout{i});
  end
end
