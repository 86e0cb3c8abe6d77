; IDL's release; or with REQUIRE, whether it is at least that one.
function gpu_idlversion, REQUIRE=require
  compile_opt idl2
  if n_elements(require) eq 0 then return, !version.release
  weights = [1000000, 1000, 1]
  own = long([strsplit(!version.release, '.', /extract), '0', '0'])
  wanted = long([strsplit(strtrim(require, 2), '.', /extract), '0', '0'])
  return, total(own * weights, /integer) ge total(wanted * weights, /integer)
end
