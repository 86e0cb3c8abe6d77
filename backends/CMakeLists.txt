find_package(Eigen3 3.4 CONFIG REQUIRED)
gpulib_add_library(gpulib_backend_host host)
target_link_libraries(gpulib_backend_host PUBLIC gpulib_base PRIVATE Eigen3::Eigen)

gpulib_add_library(gpulib_backend_cuda cuda)
target_link_libraries(gpulib_backend_cuda PUBLIC gpulib_base)
gpulib_precompile(gpulib_backend_cuda)

if(GPULIB_CPU)
  add_subdirectory(cpu)
endif()
