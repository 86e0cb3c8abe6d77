; Operators and brackets, which one function can use on either kind of array. GDL dispatches only
; + and - of the arithmetic operators; IDL dispatches them all.
function differences, x, y
  for i = 1, 10 do begin
    z = x + y - 0.5
    z[*, 1] = z[*, 0]
    x = z - y + x - z + 1
  endfor
  return, x + z
end

function new_api_plain, x, y
  return, differences(x + 0, y)
end

function new_api_gpu, x, y
  return, gpuGetArr(differences(gpuPutArr(x), gpuPutArr(y)))
end

pro demo_new_api, n
  if n_elements(n) eq 0 then n = 2048
  compare, 'new_api', 'new_api_plain', 'new_api_gpu', randomu(1, n, n), randomu(2, n, n)
end
