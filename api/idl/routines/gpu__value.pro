; Any value as the three words that library/request.hpp describes.
function gpu__value, x
  compile_opt idl2, hidden
  on_error, 2
  type = size(x, /type)
  if type eq 11 then begin
    if n_elements(obj_valid(x)) gt 1 || ~obj_isa(x, 'gpuHandle') then return, [-1LL, 0, 0]
    return, x->_words()
  endif
  if type eq 0 then return, [0LL, 0, 0]
  if type eq 7 then return, gpu__value([byte(strjoin(x, string(10b))), 0b])
  if type eq 8 or type eq 10 then return, [-1LL, 0, 0]
  if size(x, /n_dimensions) gt 0 then $
    return, [16LL, call_external(gpu__library(), 'gpulib_idl_hold', long64(size(x, /l64)), x), 0]
  if type lt 4 or type gt 9 then return, [type, long64(x), 0]
  return, [type, long64(dcomplex(x), 0, 2)]
end
