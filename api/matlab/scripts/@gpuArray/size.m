function varargout = size(x, varargin)
  dims = gpulib_mex('describe', x.ref);
  if nargin > 1
    wanted = [varargin{:}];
    dims(end + 1:max(wanted)) = 1;
    dims = dims(wanted);
  end
  if nargout < 2
    varargout = {dims};
  else
    dims(end + 1:nargout) = 1;
    varargout = num2cell([dims(1:nargout - 1), prod(dims(nargout:end))]);
  end
end
