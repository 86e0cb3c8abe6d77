add_subdirectory(c)
if(GPULIB_PYTHON)
  add_subdirectory(python)
endif()
