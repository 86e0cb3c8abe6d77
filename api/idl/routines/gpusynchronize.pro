; Computes the variable, or else all that is pending, and waits. Only timings need it.
pro gpuSynchronize, x, ERROR=error
  compile_opt idl2
  on_error, 2
  gpu__call, 'synchronize', gpu__value(x), ignored, error, arg_present(error)
end
