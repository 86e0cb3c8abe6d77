; Applies a special function many times to an array that stays on the device.
function bench_plain, x, repeats
  y = x
  for i = 1, repeats do y = lngamma(y + 2.5) + x
  return, y
end

function bench_gpu, x_host, repeats
  x = gpuPutArr(x_host)
  y = gpuCopy(x)
  for i = 1, repeats do gpuAdd, gpuLgamma(1, 1, y, 2.5, 0), x, y
  return, gpuGetArr(y)
end

pro demo_bench, n
  if n_elements(n) eq 0 then n = 1024
  compare, 'bench', 'bench_plain', 'bench_gpu', 0.3 * randomu(1, long(n) * n), 10
end
