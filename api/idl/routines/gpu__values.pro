; The words of the first `count` values, or of an undefined one if that is none.
function gpu__values, count, a, b, c, d, e, f, g, h
  compile_opt idl2, hidden
  on_error, 2
  if count lt 1 then return, [0LL, 0, 0]
  if count eq 1 then return, gpu__value(a)
  if count eq 2 then return, [gpu__value(a), gpu__value(b)]
  return, [gpu__value(a), gpu__value(b), gpu__values(count - 2, c, d, e, f, g, h)]
end
