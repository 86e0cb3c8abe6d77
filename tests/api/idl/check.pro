; Fails unless a GPU variable or a host value has the expected type, dimensions and values.
pro check, given, expected, what, TOLERANCE=tolerance
  compile_opt idl2
  actual = size(given, /type) eq 11 ? gpuGetArr(given) : given
  if n_elements(tolerance) eq 0 then tolerance = 0
  alike = array_equal(size(actual), size(expected))
  if alike && size(expected, /type) eq 7 then alike = array_equal(actual, expected) $
  else if alike then alike = array_equal((actual eq expected) or (actual ne actual and expected ne expected) $
                                         or (abs(dcomplex(actual) - expected) le tolerance * max(abs(expected))), 1)
  if alike then return
  help, actual, expected
  print, actual, expected
  message, 'wrong: ' + (n_elements(what) gt 0 ? what : '')
end
