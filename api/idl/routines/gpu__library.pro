; The path of the library that CALL_EXTERNAL loads.
function gpu__library
  compile_opt idl2, hidden
  common gpu__library_common, path
  if n_elements(path) eq 0 then $
    path = file_dirname(routine_filepath('gpu__library', /is_function)) + '/../../../lib/libgpulib_idl.so'
  return, path
end
