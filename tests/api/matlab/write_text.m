function write_text(path, varargin)
  file = fopen(path, 'w');
  fprintf(file, '%s\n', varargin{:});
  fclose(file);
end
