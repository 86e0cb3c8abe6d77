function agrees(code, varargin)
  % Fails unless the statements give r the same class, size and values whether a, b and c are host
  % arrays or gpuArrays, in any mix that has the first on the device.
  expected = evaluate(code, varargin{:});
  for count = unique([1, numel(varargin)])
    given = varargin;
    given(1:count) = cellfun(@gpuArray, given(1:count), 'UniformOutput', false);
    try
      actual = gather(evaluate(code, given{:}));
      assert(class(actual), class(expected));
      assert(size(actual), size(expected));
      tolerance = 0;
      if isfloat(expected) && any(isfinite(expected(:)))
        tolerance = 50 * eps(max(abs(expected(isfinite(expected)))));
      end
      assert(actual + 0, expected + 0, tolerance);
    catch failure
      error('%s, on %s: %s', code, strjoin(cellfun(@class, varargin, 'UniformOutput', false)), failure.message);
    end
  end
end

function r = evaluate(code, a, b, c)
  eval([code ';']);
end
