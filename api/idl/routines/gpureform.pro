; A copy with other dimensions.
function gpuReform, x, a, b, c, d, e, f, g, LHS=lhs, ERROR=error, NONBLOCKING=nonblocking
  compile_opt idl2
  on_error, 2
  gpu__call, 'reform', gpu__values(n_params(), x, a, b, c, d, e, f, g), lhs, error, arg_present(error)
  return, size(lhs, /type) ne 0 ? lhs : obj_new()
end

; Changes the dimensions of x itself.
pro gpuReform, x, a, b, c, d, e, f, g, ERROR=error, NONBLOCKING=nonblocking
  compile_opt idl2
  on_error, 2
  gpu__call, 'reform_in_place', gpu__values(n_params(), x, a, b, c, d, e, f, g), x, error, arg_present(error)
end
