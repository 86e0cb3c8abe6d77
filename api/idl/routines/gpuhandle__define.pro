; Owns a module, a function or an array, and frees it when it is collected.
function gpuHandle::init, handle, is_view
  compile_opt idl2
  self.handle = handle
  self.is_view = keyword_set(is_view)
  return, 1
end

pro gpuHandle::cleanup
  compile_opt idl2
  self->_rebind, 0, 0
end

pro gpuHandle::_rebind, handle, is_view
  compile_opt idl2
  if self.handle ne 0 then ignored = call_external(gpu__library(), 'gpulib_idl_free', self.handle)
  self.handle = handle
  self.is_view = is_view
end

function gpuHandle::_words
  compile_opt idl2
  return, [11LL, self.handle, self.is_view]
end

; The C API's handle, which gpuExecuteFunction accepts in place of the variable.
function gpuHandle::_getHandle
  compile_opt idl2
  on_error, 2
  if self.handle eq 0 then message, 'the variable has been freed'
  return, ulong64(self.handle)
end

pro gpuHandle__define
  compile_opt idl2
  definition = {gpuHandle, handle: 0LL, is_view: 0b}
end
