; A file's text as one string.
function gpu_read_ptxfile, path
  compile_opt idl2
  on_error, 2
  openr, unit, path, /get_lun
  length = (fstat(unit)).size
  text = bytarr(length > 1)
  if length gt 0 then readu, unit, text
  free_lun, unit
  return, string(text)
end
