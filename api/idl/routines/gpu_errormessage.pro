; Why the last call that failed did so; for use with ERROR=.
function gpu_errormessage
  compile_opt idl2
  text = bytarr(16384)
  ignored = call_external(gpu__library(), 'gpulib_idl_message', text, n_elements(text) + 0LL)
  return, string(text)
end
