; Every backend has double precision.
function gpuDoubleCapable
  compile_opt idl2
  return, 1b
end
