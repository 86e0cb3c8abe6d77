; The device's bytes, as [free, total].
function gpuMemGetInfo, ERROR=error
  compile_opt idl2
  on_error, 2
  bytes = [0LL, 0]
  gpu__call, 'memory', gpu__values(0), bytes, error, arg_present(error)
  return, bytes
end
