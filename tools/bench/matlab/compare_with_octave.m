function compare_with_octave(side)
  % Times the same expressions on host arrays and on gpuArrays of side x side singles, and checks
  % that the results agree. Each time is the best of five, and includes waiting for the result.
  if nargin == 0
    side = 2048;
  end
  expressions = {
    'hypotenuse', @(a, b) sqrt(a .* a + b .* b)
    'polynomial', @(a, b) ((2 * a + 3) .* a - b) .* a + 1
    'wave', @(a, b) exp(-a) .* sin(10 * b)
    'threshold', @(a, b) (a > 0.5) .* b + (a <= 0.5) .* a
    'column_norms', @(a, b) sqrt(sum((a - b) .^ 2))
    'standardise', @(a, b) (a - mean(a)) ./ std(a)
    'stencil', @(a, b) a(1:end - 2, 2:end - 1) + a(3:end, 2:end - 1) - 2 * b(2:end - 1, 2:end - 1)
    'symmetrise', @(a, b) (a + b') / 2
    'filter', @(a, b) real(ifft2(fft2(a) .* b))
    'sort', @(a, b) sort(a)
    'product', @(a, b) a * b
  };
  device = gpuDevice;
  host = {rand(side, 'single'), rand(side, 'single')};
  held = cellfun(@gpuArray, host, 'UniformOutput', false);
  gains = [];
  for row = expressions'
    [plain, expected] = best_time(row{2}, host, @() 0);
    [ours, actual] = best_time(row{2}, held, @() wait(device));
    assert(norm(gather(actual) - expected, 'fro') <= 1e-4 * norm(expected, 'fro'));
    gains(end + 1) = plain / ours;
    printf('%-14s plain %8.1f ms, gpulib %7.1f ms, gain %5.2f\n', row{1}, 1e3 * [plain, ours], gains(end));
  end
  printf('geometric mean %.2f\n', exp(mean(log(gains))));
  printf('one call %.0f us\n', 1e3 * best_time(@add_often, {gpuArray(1)}, @() wait(device)));
end

function [best, result] = best_time(work, operands, finish)
  best = Inf;
  for turn = 1:5
    start = tic;
    result = work(operands{:});
    finish();
    best = min(best, toc(start));
  end
end

function y = add_often(x)
  for i = 1:1000
    y = x + x;
  end
end
