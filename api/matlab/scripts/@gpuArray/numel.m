function count = numel(x, varargin)
  % With subscripts, the interpreter is asking how many values indexing gives.
  count = 1;
  if nargin == 1
    count = prod(gpulib_mex('describe', x.ref));
  end
end
