; Each result is compared with GDL's own.
function sample, type, dimensions, seed
  values = 1 + 9 * randomu(seed + 0, dimensions, /double)
  if type eq 6 or type eq 9 then values = dcomplex(values, shift(values, lonarr(n_elements(dimensions)) + 1))
  if type eq 2 or type eq 3 or type eq 14 then values *= 1 - 2 * (lindgen(dimensions) mod 3 eq 0)
  return, fix(values, type=type)
end

pro test_operators_on_every_pair_of_types
  types = [1, 2, 3, 4, 5, 6, 9, 12, 13, 14, 15]
  self = gpuFltarr(1)
  foreach left, types do foreach right, types do begin
    a = sample(left, [7], 1)
    b = sample(right, [7], 2)
    x = gpuPutArr(a)
    what = string(left, right)
    check, x + b, a + b, what
    check, b[0] - x, b[0] - a, what
    check, self->_overloadAsterisk(x, b), a * b, what, tolerance=1e-6
    check, self->_overloadSlash(x, b), a / b, what, tolerance=1e-6
    check, x eq b, a eq b, what
    if left eq 6 or left eq 9 or right eq 6 or right eq 9 then continue
    check, self->_overloadMod(x, b), a mod b, what
    check, self->_overloadLessThan(x, b), a < b, what
    check, self->_overloadGreaterThan(x, b), a > b, what
    check, self->_overloadLT(x, b), a lt b, what
    check, self->_overloadLE(x, b), a le b, what
    check, self->_overloadGT(x, b), a gt b, what
    check, self->_overloadGE(x, b), a ge b, what
  endforeach
end

pro test_powers_and_bits
  self = gpuFltarr(1)
  a = [2, -1, -1, 0, 2, 1, -3]
  b = [-1, -1, -2, 0, 15, -5, 3]
  check, self->_overloadCaret(gpuPutArr(a), b), a^b
  check, gpuPow([-8., 8], 1. / 3), [-8., 8]^(1. / 3), tolerance=1e-6
  check, gpuPow([-1.5, 3], 2), [-1.5, 3]^2
  check, gpuPow([-1.5, 3], [3, 2]), [-1.5, 3]^[3, 2], tolerance=1e-6
  check, self->_overloadAnd(a, b), a and b
  check, self->_overloadOr(a, b), a or b
  check, self->_overloadXor(a, b), a xor b
end

pro test_unequal_sizes
  check, gpuAdd(findgen(3, 2), findgen(4)), findgen(3, 2) + findgen(4)
  check, gpuAdd(findgen(3, 2), findgen(6)), findgen(3, 2) + findgen(6)
  check, gpuAdd(findgen(6), findgen(3, 2)), findgen(6) + findgen(3, 2)
  check, gpuAdd(findgen(6), [5]), findgen(6) + [5]
end

pro test_functions_and_affine_forms
  a = sample(4, [4, 3], 1) / 11
  b = sample(4, [4, 3], 2)
  ours = ['Sqrt', 'Exp', 'Log', 'Log10', 'Sin', 'Cos', 'Tan', 'Asin', 'Acos', 'Atan', 'Sinh', 'Cosh', 'Tanh', $
          'Erf', 'Erfc', 'Lgamma', 'Tgamma', 'Abs']
  theirs = ['sqrt', 'exp', 'alog', 'alog10', 'sin', 'cos', 'tan', 'asin', 'acos', 'atan', 'sinh', 'cosh', 'tanh', $
            'erf', 'erfc', 'lngamma', 'gamma', 'abs']
  foreach name, ours, i do begin
    check, call_function('gpu' + name, a), call_function(theirs[i], a), name, tolerance=1e-5
    call_procedure, 'gpu' + name, 2, 0.5, a, 0.1, 3, result
    check, result, 2 * call_function(theirs[i], 0.5 * a + 0.1) + 3, name, tolerance=1e-5
  endforeach
  check, gpuSqrt(indgen(3)), sqrt(indgen(3))
  check, gpuAdd(2, a, 3, b, 4), 2 * a + 3 * b + 4, tolerance=1e-6
  check, gpuSub(2d, a, 3, b, 4), 2d * a - 3 * b + 4, tolerance=1e-6
  check, gpuMult(complex(0, 1), a, 3, b, 4), (complex(0, 1) * a) * (3 * b) + 4, tolerance=1e-6
  check, gpuDiv(2, a, 3, b, 4), (2 * a) / (3 * b) + 4, tolerance=1e-6
  check, gpuAtan2(a, b), atan(a, b), tolerance=1e-6
  check, gpuLT(11, a, 1, b, 0), float(11 * a lt b)
  check, [gpuGetArr(gpuGTEQ(b, 5)), gpuGetArr(gpuNEQ(b, b))], float([b ge 5, b ne b])
  halves = [-2.5, -0.5, 0.5, 1.5, 1.7]
  check, gpuRound(halves), float(round(halves))
  check, gpuFloor(halves), float(floor(halves))
  check, gpuCeil(halves), float(ceil(halves))
  check, gpuTrunc(halves), float(fix(halves))
  check, gpuRint(halves), [-2., 0, 0, 2, 2]
  check, gpuFloor([complex(1.5, -1.5)]), [complex(1, -2)]
end

pro test_conversions_and_creation
  z = sample(6, [5], 1)
  check, gpuConj(z), conj(z)
  check, gpuReal_Part(z), real_part(z)
  check, gpuImaginary(z), imaginary(z)
  check, gpuAbs(z), abs(z), tolerance=1e-6
  check, gpuComplex(z, findgen(5)), complex(float(z), findgen(5))
  check, gpuDouble(z), double(z)
  check, gpuFloat(indgen(2)), findgen(2)
  check, gpuFix([300., -1.9]), fix([300., -1.9])
  check, gpuFix([300., 3.9], type=1, /overwrite), byte([300., 3.9])
  foreach name, ['Fltarr', 'Dblarr', 'Complexarr', 'Dcomplexarr', 'Findgen', 'Dindgen', 'Cindgen', 'Dcindgen'] do $
    check, call_function('gpu' + name, 3., 2), call_function(name, 3, 2), name
  check, gpuFltarr(3, 1, /nozero), fltarr(3, 1)
  check, gpuMake_Array(2, 3, value=7d), make_array(2, 3, value=7d)
  check, gpuMake_Array(4, type=6, /index), cindgen(4)
  check, gpuMake_Array(4, double=1, value=2), replicate(2d, 4)
  check, gpuMake_Array([2, 2], /nozero), fltarr(2, 2)
end

pro test_products
  self = gpuFltarr(1)
  a = findgen(3, 2)
  b = findgen(2, 4)
  check, gpuMatrix_Multiply(a, b), a # b
  check, self->_overloadPound(a, findgen(2)), a # findgen(2)
  check, self->_overloadPound(findgen(3), a), findgen(3) # a
  check, self->_overloadPound(findgen(3), findgen(2)), findgen(3) # findgen(2)
  check, self->_overloadPoundPound(b, a), b ## a
  check, gpuMatrix_Multiply(findgen(3), findgen(3), /atranspose), transpose(findgen(3)) # findgen(3)
  z = sample(6, [3, 2], 1)
  gpuMatrix_Multiply, z, a, product, /btranspose
  check, product, z # transpose(a), tolerance=1e-6
  check, gpuMatrix_Multiply(z, z, /atranspose), transpose(z) # z, tolerance=1e-6
end

pro test_rearrangement
  a = findgen(4, 3)
  x = gpuPutArr(a)
  check, gpuTranspose(x), transpose(a)
  check, gpuAdd(gpuTranspose(x), a), transpose(a) + a
  check, gpuTranspose(findgen(3)), transpose(findgen(3))
  check, gpuTranspose(findgen(2, 3, 4), [1, 2, 0]), transpose(findgen(2, 3, 4), [1, 2, 0])
  check, gpuShift(x, 5), shift(a, 5)
  check, gpuShift(x, -1, 2), shift(a, -1, 2)
  copy = gpuReform(x, 2, 6)
  copy[0] = 9
  gpuReform, x, 12, 1
  check, x.getDimensions(), [12L, 1]
  check, x[0], 0.
end

pro test_reductions
  a = sample(4, [5, 4, 3], 1)
  x = gpuPutArr(a)
  check, gpuTotal(x), total(a), tolerance=1e-6
  check, gpuTotal(indgen(9)), total(indgen(9))
  check, gpuTotal(x, /double), total(a, /double), tolerance=1e-14
  check, gpuPrefixSum(x), total(a, /cumulative), tolerance=1e-6
  for d = 1, 3 do begin
    check, gpuTotal(x, [d]), total(a, d), tolerance=1e-6
    check, gpuMax(x, ours, dimension=d), max(a, theirs, dimension=d)
    check, ours, theirs
  endfor
  nan = !values.f_nan
  foreach values, list([3., 1, 1, 3], [2, nan, 1, 5], [nan, 1, 5]) do begin
    check, gpuMin(values, index), min(values, expected)
    check, index, expected
    check, gpuMax(values, /nan), max(values, /nan)
  endforeach
  check, gpuMax([complex(3, 0), complex(0, -4)]), complex(0, -4)
end

pro test_transforms
  foreach type, [2, 4, 5, 6] do begin
    a = sample(type, [6, 5], 1)
    check, gpuFFT(a), fft(a), tolerance=1e-5
    check, gpuFFT(a, 1), fft(a, 1), tolerance=1e-5
    check, gpuFFT(a, dimension=2, /inverse), fft(a, dimension=2, /inverse), tolerance=1e-5
  endforeach
  plan = 0LL
  gpuFFT, a, spectrum, /dim2d, plan=plan
  check, gpuFFT(spectrum, /inverse, plan=plan), a, tolerance=1e-5
  gpuFFT, plan=plan, /destroyplan
end

pro test_where_and_subscripts
  a = [0, 2, !values.f_nan, 0, 5]
  check, gpuWhere(a, count), where(a)
  check, count, 3L
  check, gpuWhere(fltarr(3), count), -1L
  check, count, 0L
  index = [-3., 1.9, 7, 1]
  check, gpuSubscript(index, findgen(5)), (findgen(5))[index]
  x = gpuPutArr(a)
  gpuSubscript, index, [1, 2, 3, 4], x, /leftsubscript
  a[index] = [1, 2, 3, 4]
  check, x, a
end

pro test_brackets
  foreach key, ['3', '-1', '2:9', '2:*:3', '*', '[7, 99, -2]', '1, 2', '*, 1', '1, *', '1:3, 0:1', $
                '[0, 3], *', '1, [2, 0]'] do begin
    a = findgen(5, 4)
    x = gpuPutArr(a)
    ok = execute('part = a[' + key + '] & check, x[' + key + '], part, key')
    ok = ok && execute('a[' + key + '] = -part & x[' + key + '] = -part & check, x, a, key')
    ok = ok && execute('a[' + key + '] = 7 & x[' + key + '] = 7 & check, x, a, key')
    if ~ok then message, key
  endforeach
  check, x->_overloadBracketsRightSide([1, 0], [3, 1, -1], 2), reverse(a[1:3, 2])
  x[3] = [1, 2]
  a[3] = [1, 2]
  x[2, 1] = findgen(2, 2)
  a[2, 1] = findgen(2, 2)
  check, x, a
  check, x[gpuWhere(x eq 7)], a[where(a eq 7)]
  check, x[[0, 2], [1, 3]], [a[0, 1], a[2, 3]]
  catch, status
  if status eq 0 then beyond = x->_overloadBracketsRightSide([0, 0], 5, 0)
  catch, /cancel
  check, strpos(!error_state.msg, 'subscript 5 is out of range') ge 0, 1b
end

pro test_resampling
  a = sample(4, [6, 4], 1)
  u = [-1, 0.5, 4.25, 5.5, 6]
  v = [1.5, 0, 2.75, 1, 3]
  check, gpuInterpolate(a[*, 0], u), interpolate(a[*, 0], u), tolerance=1e-6
  check, gpuInterpolate(a[*, 0], u, missing=-1), interpolate(a[*, 0], u, missing=-1), tolerance=1e-6
  gpuInterpolate, a, u, v, result
  check, result, interpolate(a, u, v), tolerance=1e-6
  check, gpuInterpolate(a, u, v, /grid), interpolate(a, u, v, /grid), tolerance=1e-6
  gpuCongrid, a, 9, 7, result
  check, result, congrid(a, 9, 7)
  check, gpuCongrid(a, 9, 7, /interp, /minus_one), congrid(a, 9, 7, /interp, /minus_one), tolerance=1e-6
  check, gpuRebin(a, 3, 2), rebin(a, 3, 2), tolerance=1e-6
  check, gpuRebin(a, 12, 4), rebin(a, 12, 4), tolerance=1e-6
  check, gpuRebin(a, 3, 8, /sample), rebin(a, 3, 8, /sample)
end

pro test_random_numbers
  seed = 5
  gpuRandomu, seed, 10000, first
  second = gpuRandomu(seed, 10000)
  check, gpuRandomu(5, 20000), [gpuGetArr(first), gpuGetArr(second)]
  check, gpuTotal(first), 5000., tolerance=0.02
  gpuRandomn, undefined, 100, 100, normal
  check, normal.getDimensions(), [100L, 100]
  check, gpuTotal(gpuMult(normal, normal)), 10000., tolerance=0.1
end
