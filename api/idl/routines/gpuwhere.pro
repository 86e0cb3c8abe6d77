; The indices of the non-zero elements, or the scalar -1 if there are none.
function gpuWhere, x, count, LHS=lhs, ERROR=error, NONBLOCKING=nonblocking
  compile_opt idl2
  on_error, 2
  gpu__call, 'where', gpu__value(x), lhs, error, arg_present(error)
  count = error eq 0 && size(lhs, /type) eq 11 ? lhs->getNElements() : 0
  return, size(lhs, /type) ne 0 ? lhs : obj_new()
end

pro gpuWhere, x, result, count, ERROR=error, NONBLOCKING=nonblocking
  compile_opt idl2
  on_error, 2
  result = arg_present(error) ? gpuWhere(x, count, LHS=result, ERROR=error) : gpuWhere(x, count, LHS=result)
end
