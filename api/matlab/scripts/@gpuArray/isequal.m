function answer = isequal(varargin)
  [varargin{:}] = gather(varargin{:});
  answer = isequal(varargin{:});
end
