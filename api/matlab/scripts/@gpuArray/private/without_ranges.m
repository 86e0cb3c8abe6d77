function subscripts = without_ranges(subscripts)
  % Octave would write out every element of a range for the MEX file; a struct describes it instead.
  if ~exist('OCTAVE_VERSION', 'builtin')
    return
  end
  for i = 1:numel(subscripts)
    range = subscripts{i};
    if ~isobject(range) && numel(range) > 1 && strcmp(typeinfo(range), 'double_range')
      subscripts{i} = struct('range', [range(1), range(2) - range(1), numel(range)]);
    end
  end
end
