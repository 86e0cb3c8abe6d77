; Runs an operation of the library. `output` is the LHS, and receives the result. The first
; KEYWORDS operands are keywords. A failure is an IDL error, unless `quiet`.
pro gpu__call, operation, operands, output, error, quiet, KEYWORDS=keywords
  compile_opt idl2, hidden
  on_error, 2
  is_variable = size(output, /type) eq 11 && obj_isa(output, 'gpuVariable')
  words = [n_elements(operands) / 3, n_elements(keywords) ? keywords : 0, $
           is_variable ? output->_words() : [0LL, 0, 0], operands]
  ; What it is, a handle, whether that is a view, and then what SIZE would give.
  reply = lon64arr(14)
  error = call_external(gpu__library(), 'gpulib_idl_call', [byte(operation), 0b], words, reply)
  if error eq 0 then case reply[0] of
    0:
    1: if is_variable then output->_rebind, reply[1], reply[2] $
       else output = obj_new('gpuVariable', reply[1], reply[2])
    2: output = obj_new('gpuHandle', reply[1])
    3: begin
      value = make_array(dimension=reply[3] gt 0 ? reply[4:3 + reply[3]] : [1], type=reply[4 + reply[3]], /nozero)
      error = call_external(gpu__library(), 'gpulib_idl_fetch', value)
      if error eq 0 then output = reply[3] gt 0 ? temporary(value) : value[0]
    end
  endcase
  if error ne 0 && ~keyword_set(quiet) then message, 'GPU' + strupcase(operation) + ': ' + gpu_errormessage(), /noname
end
