cmake_minimum_required(VERSION 3.25)
project(gpulib VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "GPU arrays and custom CUDA kernels, with or without a GPU")

option(GPULIB_CPU "Build the cpu plugin, which needs LLVM 19, SLEEF and OpenMP" ON)
option(GPULIB_FFTW "Use FFTW in the cpu plugin, which puts that plugin under the GPL" ON)
option(GPULIB_PYTHON "Build the Python extension, which needs nanobind" OFF)
option(GPULIB_IDL "Build the IDL binding" ON)
option(GPULIB_MATLAB "Build the MATLAB binding, which needs Octave's mkoctfile" OFF)
option(GPULIB_TOOLS "Build the command line, the demo and the benchmarks" ON)
option(GPULIB_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(tools/cmake/settings.cmake)

add_subdirectory(core)
add_subdirectory(backends)
add_subdirectory(plugins)
add_subdirectory(api)
if(GPULIB_TOOLS)
  add_subdirectory(tools)
endif()
if(GPULIB_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
