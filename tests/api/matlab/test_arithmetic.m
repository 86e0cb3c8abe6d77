rand('seed', 1);
x = 4 * rand(3, 4) - 2;
y = rand(3, 4) + 0.5;
pairs = {x, y; single(x), y; x, single(y(1, :)); x(:, 1), 3; x > 0, y; int8(60 * x), int8(9 * y); ...
         uint8(100 * y), 2.5; int32(1e9 * x), y; int64(2)^60 + int64(x), int64(7 * y); uint64(9 * y), 11};
for i = 1:rows(pairs)
  for operator = {'+', '-', '.*', './', '.\', '==', '~=', '<', '<=', '>', '>=', '&', '|'}
    agrees(['r = a ' operator{1} ' b'], pairs{i, :});
    agrees(['r = b ' operator{1} ' a'], pairs{i, :});
  end
  for code = {'r = -a', 'r = ~a', 'r = abs(a)', 'r = a * 2', 'r = a / 3', 'r = a''', 'r = single(a)', 'r = int16(a)', 'r = uint8(a)'}
    agrees(code{1}, pairs{i, 1});
  end
end
for code = {'mod(a, b)', 'rem(a, b)', 'max(a, b)', 'min(a, b)', 'b .^ a', 'a .^ 2', 'atan2(a, b)', 'hypot(a, b)', ...
            'complex(a, b)', 'xor(a > 0, b > 1)', 'mod(a, 0)', 'a * b''', 'a(:, 1)'' * b', 'a(1, :) * b(1, :)''', 'a(1) ^ 3'}
  agrees(['r = ' code{1}], x, y);
end
agrees('r = [bitand(a, b), bitor(a, b), bitxor(a, b), mod(a, b), a .^ 2]', uint8([200 13]), uint8([77 6]));
agrees('r = [-a, abs(a)]', int8([-128 5]));
agrees('r = [round(a), fix(a), floor(a), ceil(a), sign(a)]', [-2.5 -0.4 0.5 1.5]);
agrees('r = [isnan(a), isinf(a), isfinite(a)]', [1 NaN Inf]);
for name = strsplit('sqrt exp expm1 log log1p log2 log10 sin cos tan asin acos atan sinh cosh tanh asinh atanh erf erfc gamma gammaln')
  agrees(['r = ' name{1} '(a)'], y / 2);
  agrees(['r = ' name{1} '(a)'], single(y / 2));
end
z = complex(x, y);
for code = {'a .* b', 'a ./ b', 'abs(a)', 'angle(a)', 'real(a)', 'imag(a)', 'conj(a)', 'a''', 'a.''', 'exp(a)', 'sqrt(a)', 'a == b', 'a * b'''}
  agrees(['r = ' code{1}], z, y);
end
fails(@() gpuArray(int8(1)) + int16(1), 'int8 and int16 cannot be combined');
fails(@() gpuArray(x) + ones(2), 'cannot be broadcast');
fails(@() gpuArray(x) * y, '3x4 and 3x4 cannot be multiplied');
fails(@() gpuArray('text'), 'not a char');
fails(@() gpuArray({1}), 'cell');
fails(@() gpuArray(sparse(1)), 'sparse');
