; Moves an array to the device and back, beside two copies in the host's memory.
function bwtest_plain, x, repeats
  for i = 1, repeats do begin
    there = x
    back = there
  endfor
  return, back
end

function bwtest_gpu, x, repeats
  for i = 1, repeats do begin
    gpuPutArr, x, there
    gpuGetArr, there, back
  endfor
  return, back
end

pro demo_bwtest, n
  if n_elements(n) eq 0 then n = 2048
  print, 2 * 10 * 4e-6 * n * n, format='("bwtest moves ", F0.1, " MB")'
  compare, 'bwtest', 'bwtest_plain', 'bwtest_gpu', randomu(1, n, n), 10
end
