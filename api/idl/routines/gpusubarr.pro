; gpuSubArr, source, ix [, iy], target, ix [, iy] copies between regions of equal count. An index
; is a scalar, [low, high] or -1 for all, and a high of -1 is the end.
pro gpuSubArr, source, a, b, c, d, e, ERROR=error, NONBLOCKING=nonblocking
  compile_opt idl2
  on_error, 2
  has_one_index = n_params() eq 4 || (n_params() eq 5 && size(b, /type) eq 11)
  if has_one_index then $
    gpu__call, 'subarr', gpu__values(5, source, a, none, c, d), b, error, arg_present(error) $
  else $
    gpu__call, 'subarr', gpu__values(5, source, a, b, d, e), c, error, arg_present(error)
end
