add_library(gpulib_adapter STATIC adapter.cpp)
target_link_libraries(gpulib_adapter PUBLIC gpulib_base)

add_custom_target(gpulib_plugins)
foreach(backend cuda cpu)
  if(NOT TARGET gpulib_backend_${backend})
    continue()
  endif()
  add_library(gpulib_${backend} MODULE ${backend}.cpp)
  target_link_libraries(gpulib_${backend} PRIVATE gpulib_adapter gpulib_backend_${backend})
  set_target_properties(gpulib_${backend} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/gpulib INSTALL_RPATH "$ORIGIN")
  add_dependencies(gpulib_plugins gpulib_${backend})
  gpulib_seal(gpulib_${backend})
  install(TARGETS gpulib_${backend} DESTINATION lib/gpulib COMPONENT runtime)
endforeach()

install(FILES gpulib_plugin.h DESTINATION include)
install(DIRECTORY example/ DESTINATION share/gpulib/example)
