function mexcuda(varargin)
  % MEXCUDA -ptx FILE.cu  Compile CUDA C++ to FILE.ptx in the current folder, with nvcc.
  %   It also takes -DNAME, -UNAME, -IFOLDER, -outdir FOLDER and -output NAME.
  words = cellfun(@char, varargin, 'UniformOutput', false);
  if ~any(strcmp(words, '-ptx'))
    error('gpulib:unsupported', 'mexcuda can only compile to PTX: give it -ptx');
  end
  [folder, name, options, files] = deal('.', '', {}, {});
  i = 1;
  while i <= numel(words)
    word = words{i};
    if strcmp(word, '-outdir') && i < numel(words)
      i = i + 1;
      folder = words{i};
    elseif strcmp(word, '-output') && i < numel(words)
      i = i + 1;
      name = regexprep(words{i}, '\.ptx$', '');
    elseif any(strncmp(word, {'-D', '-U', '-I'}, 2))
      options{end + 1} = word;
    elseif ~strncmp(word, '-', 1)
      files{end + 1} = word;
    elseif ~any(strcmp(word, {'-ptx', '-v', '-silent'}))
      error('gpulib:value', 'mexcuda does not know the option %s', word);
    end
    i = i + 1;
  end
  if isempty(files)
    error('gpulib:value', 'mexcuda needs a .cu file');
  end
  for file = files
    [~, stem] = fileparts(file{1});
    compile(file{1}, fullfile(folder, [name stem(1:end * isempty(name)) '.ptx']), options);
  end
end

function compile(source, target, options)
  % nvcc hands its arguments to a shell of its own, between double quotes.
  words = [{'nvcc', '--ptx', '-o', target}, options, {source}];
  if any(ismember([words{:}], '$`"\'))
    error('gpulib:value', 'nvcc cannot be given a path or an option that has $, `, " or \\ in it');
  end
  words = strrep(words, '''', '''\''''');
  quoted = sprintf('''%s'' ', words{:});
  [status, output] = system(['PATH="$PATH:${CUDA_HOME:-/usr/local/cuda}/bin" ' quoted '2>&1']);
  if status ~= 0
    error('gpulib:compile', 'nvcc failed:\n%s', output);
  end
end
