; Fails unless the procedure raises an error that can be caught, with `part` in its message.
pro check_fails, name, part, x, y
  compile_opt idl2
  catch, status
  if status ne 0 then begin
    catch, /cancel
    if strpos(!error_state.msg, part) lt 0 then message, 'another error: ' + !error_state.msg
    return
  endif
  case n_params() of
    2: call_procedure, name
    3: call_procedure, name, x, result
    4: call_procedure, name, x, y, result
  endcase
  catch, /cancel
  message, name + ' did not fail'
end
