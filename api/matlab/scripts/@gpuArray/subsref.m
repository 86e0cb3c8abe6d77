function r = subsref(x, s)
  if strcmp(s(1).type, '()')
    subscripts = without_ranges(s(1).subs);
    r = gpulib_call('read', x, subscripts{:});
    s = s(2:end);
  elseif strcmp(s(1).type, '.') && any(strcmp(s(1).subs, {'zeros', 'ones', 'nan', 'NaN', 'inf', 'Inf', ...
                                          'true', 'false', 'eye', 'rand', 'randn', 'colon', 'linspace'}))
    % This is how Octave calls gpuArray.zeros(...).
    given = {};
    if numel(s) > 1
      given = s(2).subs;
    end
    r = gpulib_call(s(1).subs, given{:});
    s = s(3:end);
  else
    error('gpulib:value', 'a gpuArray is indexed with ()');
  end
  if ~isempty(s)
    r = subsref(r, s);
  end
end
