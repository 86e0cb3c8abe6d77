; From the text of PTX or CUDA C++, or with /FILE from a path. OPTIONS are words for the compiler.
function gpuLoadModule, source, FILE=file, OPTIONS=options, ERROR=error
  compile_opt idl2
  on_error, 2
  module = obj_new()
  gpu__call, 'loadmodule', gpu__values(3, source, file, options), module, error, arg_present(error)
  return, module
end
