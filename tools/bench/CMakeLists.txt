add_library(gpulib_workloads STATIC workloads.cpp)
target_link_libraries(gpulib_workloads PUBLIC gpulib_client)

add_executable(gpulib_bench_latency latency.cpp)
target_link_libraries(gpulib_bench_latency PRIVATE gpulib_workloads)

if(GPULIB_CPU)
  find_package(OpenMP REQUIRED COMPONENTS CXX)
  add_executable(gpulib_bench_scaling scaling.cpp)
  target_link_libraries(gpulib_bench_scaling PRIVATE gpulib_workloads OpenMP::OpenMP_CXX)
endif()

find_package(OpenCL)
if(OpenCL_FOUND)
  add_executable(gpulib_bench_kernels kernels.cpp opencl.cpp)
  target_link_libraries(gpulib_bench_kernels PRIVATE gpulib_workloads OpenCL::OpenCL)
endif()

if(TARGET CUDA::cuda_driver)
  add_executable(gpulib_bench_driver driver.cpp)
  target_link_libraries(gpulib_bench_driver PRIVATE gpulib_client CUDA::cuda_driver)
endif()
