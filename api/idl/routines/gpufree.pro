; Frees a variable, or an array of them, now. Each can still be used as an output.
pro gpuFree, variables, ERROR=error
  compile_opt idl2
  on_error, 2
  error = 0
  if size(variables, /type) ne 11 then return
  valid = obj_valid(variables)
  for i = 0, n_elements(valid) - 1 do begin
    variable = size(valid, /n_dimensions) eq 0 ? variables : variables[i]
    if valid[i] && obj_isa(variable, 'gpuHandle') then variable->_rebind, 0, 0
  endfor
end
