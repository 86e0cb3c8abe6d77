rand('seed', 2);
cube = rand(4, 3, 5) - 0.3;
for x = {cube, single(cube(:, :, 1)), cube(1, :, 1), cube(1, 1, :), 5}
  for name = {'sum', 'prod', 'mean', 'any', 'all', 'cumsum', 'cumprod', 'sort', 'max', 'min', 'var', 'std', 'nnz', 'fft', 'ifft'}
    agrees(['r = ' name{1} '(a)'], x{1});
  end
  for code = {'sum(a, 2)', 'mean(a, 3)', 'max(a, [], 2)', 'cumsum(a, 2)', 'sort(a, 2, ''descend'')', 'var(a, 1, 2)', 'sum(a > 0)', ...
              'find(a > 0)', 'find(a, 2)', 'fft(a, 6, 2)', 'fft2(a)', 'ifft2(a, 3, 3)', 'fftn(a)', 'norm(a(:))', 'norm(a(:), 1)', ...
              'norm(a(:), Inf)', 'dot(a, a)'}
    agrees(['r = ' code{1}], x{1});
  end
  for code = {'[~, r] = max(a)', '[~, r] = min(a, [], 2)', '[~, r] = sort(a)', '[~, r] = find(a > 0)', '[~, ~, r] = find(a(:, :))'}
    agrees(code{1}, x{1});
  end
end
agrees('[m, i] = max(a); r = [m, i]', [NaN 2 7 NaN 7]);
agrees('[m, i] = max(a); r = [m, i]', [3, -4i]);
agrees('r = [sum(a), prod(a), any(a), all(a), size(max(a))]', []);
% Integers keep their class, as in MATLAB; Octave gives doubles.
small = gpuArray(int8([100 20 -30]));
assert(gather([sum(small), cumsum(small(1:2))]), int8([90 100 120]));
agrees('r = norm(a, ''fro'')', 1e200 * cube(:, :, 1));
assert(gather(sum(gpuArray(cube), 'all')), sum(cube(:)), 1e-12);
assert(gather(max(gpuArray(cube), [], 'all')), max(cube(:)));
assert(isreal(ifft(fft(gpuArray(1:4)), 'symmetric')));
fails(@() sum(gpuArray(cube), 'omitnan'), 'omitnan');
