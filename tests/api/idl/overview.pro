; What GPULib's overview shows, and what its users' programs rely on.
pro test_initialisation
  gpuinit, /idl, /quiet
  check, !gpu.mode, 0L
  gpuinit, 0, /emulator, error=error
  check, [error, !gpu.mode], [0L, -1]
  gpuinit, 99, error=error
  check, error ne 0, 1b
  catch, status
  if status eq 0 then gpuinit, 99, /hardware
  catch, /cancel
  check, status ne 0, 1b
  check, [gpuDoubleCapable(), gpu_idlversion(require='6.2'), gpu_idlversion(require='99')], [1b, 1b, 0b]
  check, (gpuMemGetInfo())[0] gt 0, 1b
end

pro test_transfers_and_both_forms
  gpuPutArr, findgen(100), x
  gpuGetArr, x, back
  check, back, findgen(100)
  check, gpuGetArr(gpuPutArr(dindgen(2, 3)), LHS=back), dindgen(2, 3)
  check, back, dindgen(2, 3)
  gpuAdd, findgen(10), findgen(10) + 5, result
  check, result, 2 * findgen(10) + 5
  z = gpuAdd(x, x, LHS=z, /NONBLOCKING)
  same = gpuAdd(z, x, LHS=z)
  check, z, 3 * findgen(100)
  check, gpuAdd(x, indgen(100)), 2 * findgen(100)
  gpuFree, x
  gpuFree, undefined
end

pro test_subarr
  a = findgen(8, 4)
  b = fltarr(4, 7)
  a_gpu = gpuPutArr(a)
  b_gpu = gpuPutArr(b)
  gpuSubArr, a_gpu, [3, 5], -1, b_gpu, -1, [3, 5]
  b[*, 3:5] = a[3:5, *]
  check, b_gpu, b
  gpuSubArr, a_gpu, [4., -1], 2, b_gpu, -1, 0
  b[*, 0] = a[4:*, 2]
  check, b_gpu, b
  gpuSubArr, a_gpu, [1, 3], part, -1
  check, part, a[1:3]
end

pro test_operators_and_overloads
  x = gpuFindgen(10)
  y = gpuFindgen(10)
  z = x + y
  check, z, 2 * findgen(10)
  check, 3 - z, 3 - 2 * findgen(10)
  z += 1
  check, z eq 5, 2 * findgen(10) + 1 eq 5
  check, z ne x, replicate(1b, 10)
  check, z->_overloadHelp('Z'), 'Z               GPUFLOAT = Array[10]'
  check, z->_overloadPrint(), 2 * findgen(10) + 1
  check, z->_overloadSize(), [10L]
  check, z->_overloadMinusUnary(), -2 * findgen(10) - 1
  z->getProperty, n_elements=count, dimension=dimensions, type=type, n_dimensions=rank, handle=handle
  check, [count, dimensions, type, rank], [10L, 10, 4, 1]
  check, handle, z._getHandle()

  host = findgen(5, 5)
  arr = gpuFindgen(5, 5)
  while arr->_overloadForeach(row, r) do check, row, host[*, r]
  check, long(r), 4L
  while x->_overloadForeach(element, i) do check, element, [float(i)]
  check, arr[*, 1], host[*, 1]
  arr[*, 1] = findgen(5)
  arr[*, 2] = gpuFindgen(5)
  host[*, 1] = findgen(5)
  host[*, 2] = findgen(5)
  check, arr, host
  gpuFree, [x, y, z, arr]
  check, z->_overloadHelp('Z'), 'Z               GPUVARIABLE = <Freed>'
end

pro test_an_output_may_be_an_input_a_view_freed_or_of_another_type
  host = findgen(4, 3)
  x = gpuPutArr(host)
  x = gpuShift(x, 1, -1, LHS=x)
  host = shift(host, 1, -1)
  check, x, host
  gpuView, x, 4, 4, row
  dropped = gpuMult(2, row, 1, row, 0, LHS=row)
  host[*, 1] = 2 * host[*, 1]^2
  check, x, host
  gpuView, x, 0, 4, row
  gpuPutArr, [9, 8, 7, 6], row
  gpuReform, row, 2, 2
  gpuCopy, gpuAdd(row, 1), row
  host[*, 0] = [10, 9, 8, 7]
  check, x, host
  check, row.getDimensions(), [2L, 2]

  x = gpuFFT(x, LHS=x)
  check, x, fft(host), tolerance=1e-6
  real = gpuFltarr(4, 3)
  real = gpuReal(gpuDcomplex(x, x), LHS=real)
  check, real, float(fft(host)), tolerance=1e-6
  gpuFree, [x, real]
  gpuAdd, row, row, x
  check, x, 2 * reform(host[*, 0], 2, 2)
end

pro test_variables_are_references
  held = {a: gpuFindgen(3), pointer: ptr_new(gpuFindgen(2, 3)), list: [gpuFltarr(6), gpuFltarr(3)]}
  gpuAdd, *held.pointer, gpuFindgen(6), held.list[0]
  gpuAdd, held.a, 1, held.a
  check, held.list[0], 2 * findgen(2, 3)
  a = held.a
  b = held.list[1]
  swap = a & a = b & b = swap
  gpuAdd, b, b, a
  check, held.list[1], [2., 4, 6]
end

pro test_temporaries_in_every_kind_of_assignment
  x = gpuFindgen(4)
  x[gpuWhere(x eq 2)] = 9
  x[0:1] = x[2:3] + 1
  x[0:1] += gpuFindgen(2)
  held = {a: x + 1, sums: fltarr(2)}
  held.a = held.a + x
  held.sums[1] = gpuTotal(x + 1)
  pointer = ptr_new(x + 1)
  *pointer = *pointer + x
  several = [x + 1, x + 2]
  several[0] = x + 3
  if gpuTotal(x + 1) gt 0 then x += x + 0
  check, x, [20., 10, 18, 6]
  check, held.a, [21., 11, 19, 7]
  check, *pointer, [21., 11, 19, 7]
  check, several[0], [13., 8, 12, 6]
end

pro test_a_zero_coefficient_ignores_its_array
  x = gpuPutArr([!values.f_nan, !values.f_infinity])
  check, gpuAdd(0, x, 0, x, 3), [3., 3]
  check, gpuSub(2, findgen(2), 0, x, 0), [0., 2]
end

pro test_chains_of_outputs_fuse
  x = gpuPutArr(findgen(1000))
  t = gpuFltarr(1000)
  u = gpuFltarr(1000)
  before = gpuCounters()
  t = gpuMult(x, x, LHS=t)
  gpuAdd, 2, t, 1, x, 1, u
  t = gpuSqrt(u, LHS=t)
  check, t, sqrt(2 * findgen(1000)^2 + findgen(1000) + 1), tolerance=1e-6
  check, (gpuCounters()).programs - before.programs, 1LL
end

pro test_failures_are_errors_that_can_be_caught
  x = gpuFindgen(4)
  check_fails, 'gpuLT', 'less is not defined for complex64', gpuCindgen(4), x
  check_fails, 'gpuAdd', 'undefined', x, undefined
  check_fails, 'gpuAdd', 'neither numeric', x, {a: 1}
  check_fails, 'gpuAdd', '2 or 5 inputs', x
  check_fails, 'gpuFltarr', 'out of memory', [1e6, 1e6]
  check_fails, 'gpuFltarr', 'greater than 0', 0
  check_fails, 'gpuMatrix_Multiply', 'cannot be multiplied', findgen(2, 3), findgen(2, 3)
  gpuSqrt, x, gpuView(x, 0, 2), error=error
  check, strpos(gpu_errormessage(), 'the view that is its output has 2') gt 0, 1b
  result = gpuTotal(x, 3, error=error)
  check, error ne 0, 1b
  check, gpuTotal(x, error=error), 6.
  check, error, 0L
  gpuFree, x
  check_fails, 'gpuSqrt', 'has been freed', x
end

function resident_kilobytes
  openr, unit, '/proc/self/statm', /get_lun
  pages = lon64arr(2)
  readf, unit, pages
  free_lun, unit
  return, 4 * pages[1]
end

pro test_temporaries_leak_nothing
  x = gpuPutArr(findgen(100))
  for round = 0, 1 do begin
    resident = resident_kilobytes()
    free = (gpuMemGetInfo())[0]
    objects = n_elements(obj_valid())
    for i = 0L, round eq 0 ? 999 : 49999 do begin
      y = gpuAdd(x + 1, findgen(100))
      if i mod 10 eq 0 then gpuSynchronize, y
    endfor
    y = 0
  endfor
  check, n_elements(obj_valid()), objects
  check, free - (gpuMemGetInfo())[0] lt 1000000, 1b
  check, resident_kilobytes() - resident lt 2000, 1b
end
