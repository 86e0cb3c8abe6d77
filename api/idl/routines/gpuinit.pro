; Chooses the device and defines !GPU. /HARDWARE is `cuda`, /EMULATOR is `cpu` and /IDL is `host`.
; With none of them, GPULIB_BACKEND decides. A device number applies to the backend that results.
pro gpuInit, device, HARDWARE=hardware, EMULATOR=emulator, IDL=idl, QUIET=quiet, ERROR=error
  compile_opt idl2
  on_error, 2
  backend = keyword_set(hardware) ? 'cuda' : keyword_set(emulator) ? 'cpu' : keyword_set(idl) ? 'host' : ''
  gpu__call, 'init', gpu__values(2, backend, device), mode, error, arg_present(error)
  if error ne 0 then return
  gpu__call, 'device_name', gpu__values(0), name
  defsysv, '!GPU', {gpu_system, mode: long(mode), device: string(name)}
  if ~keyword_set(quiet) then print, 'gpulib is using ' + string(name)
end
