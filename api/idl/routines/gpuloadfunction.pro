; A module with one kernel needs no name. PROTOTYPE gives the types of an extern "C" kernel in PTX.
function gpuLoadFunction, module, name, PROTOTYPE=prototype, ERROR=error
  compile_opt idl2
  on_error, 2
  kernel = obj_new()
  gpu__call, 'loadfunction', gpu__values(3, module, name, prototype), kernel, error, arg_present(error)
  return, kernel
end
