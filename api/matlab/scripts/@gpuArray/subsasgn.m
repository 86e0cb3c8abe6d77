function x = subsasgn(x, s, value)
  if numel(s) > 1 || ~strcmp(s.type, '()')
    error('gpulib:value', 'a gpuArray is indexed with ()');
  end
  if isa(value, 'double') && isequal(size(value), [0 0])
    % Deletion is rare enough to do on the host.
    [s.subs{:}] = gather(s.subs{:});
    host = gather(x);
    host(s.subs{:}) = [];
    x = gpuArray(host);
    return
  end
  subscripts = without_ranges(s.subs);
  x = gpulib_call('write', x, value, subscripts{:});
end
