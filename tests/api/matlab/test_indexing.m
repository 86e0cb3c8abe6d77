cube = reshape(1:60, 4, 3, 5);
keys = {'2', ':', 'end', '2:5', '[3 1 1 7]', '[3; 1]', '[1 2; 5 6]', '2, :', ':, 2', 'end:-1:1, 2:end', '[1 4 2], [3 1], 2', ...
        ':, :, end', '2, 3, :', 'a > 30', 'b', 'b, :', '[]', 'b > 1, 2'};
for key = keys
  agrees(['r = a(' key{1} ')'], cube, [2 4 1]);
  agrees(['r = a; r(' key{1} ') = -1'], cube, [2 4 1]);
  agrees(['r = a; r(' key{1} ') = 2 * a(' key{1} ')'], cube, [2 4 1]);
end
for vector = {1:5, (1:5)'}
  for code = {'r = a([1 3])', 'r = a([1; 3])', 'r = a(:)', 'r = a(a > 2)', 'r = a; r(8) = 1', 'r = a; r(2:3) = []', 'r = a; r(7, 7) = 1', ...
              'r = a; r(2) = 1i', 'r = a; r(2) = single(1)', 'r = a; r(2:end) = r(1:end - 1)', 'r = a; s = r; s(1) = 9; r = [r, s]'}
    agrees(code{1}, vector{1});
  end
end
agrees('r = a; r(2) = 300.2', uint8(1:3));
agrees('r = a; r(3) = 1', []);
for code = {'reshape(a, [], 6)', 'reshape(a, [5 12])', 'permute(a, [3 1 2])', 'squeeze(a(1, :, :))', 'repmat(a, 2, 1)', 'repmat(a, [1 2 1 2])', ...
            'circshift(a, 1)', 'circshift(a, -1, 3)', 'circshift(a, [1 2])', '[a, a]', '[a; a]', 'cat(4, a, a)', '[a(1, :, 1), [], 5]', ...
            '[size(a), size(a, 2), size(a, 7), numel(a), ndims(a), length(a)]', '[isempty(a), isscalar(a), isvector(a), isreal(a), isnumeric(a), islogical(a)]'}
  agrees(['r = ' code{1}], cube);
end
agrees('[m, n] = size(a); r = [m n]', cube);
g = gpuArray(cube);
assert(cube(g(2:3)), [2 3]);
fails(@() g(61), 'index 61 is out of bounds');
fails(@() g(0), 'positive integers');
fails(@() g(gpuArray(1.5)), 'positive integers');
fails(@() subsasgn(g, substruct('()', {1:3}), [1 2]), 'cannot be assigned');
fails(@() subsasgn(g, substruct('()', {99}), 1), 'ambiguous');
