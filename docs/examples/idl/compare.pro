; Times two functions of the same arguments, one plain and one on gpulib, and checks that they
; agree. Each is timed on its second call, when its kernels have been compiled.
pro compare, title, plain, accelerated, a, b, IMAGE=image
  compile_opt idl2
  gpuInit, /quiet
  seconds = dblarr(2)
  for turn = 0, 3 do begin
    start = systime(1)
    result = call_function(turn lt 2 ? plain : accelerated, a, b)
    seconds[turn / 2] = systime(1) - start
    if turn lt 2 then expected = temporary(result)
  endfor
  error = sqrt(total(abs(result - expected)^2, /double) / total(abs(expected)^2, /double))
  if ~(error lt 1e-4) then message, title + ': the results differ by ' + strtrim(error, 2)
  print, title, 1000 * seconds, seconds[0] / seconds[1], $
         format='(A-14, "results agree; plain ", F9.1, " ms, gpulib ", F8.1, " ms, gain ", F6.2)'
  if keyword_set(image) then write_png, title + '.png', bytscl(result)
end
