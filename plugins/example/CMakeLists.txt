cmake_minimum_required(VERSION 3.20)
project(gpulib_example C)
find_package(gpulib REQUIRED)

# The file's name, libgpulib_NAME.so, gives the backend's. A plugin needs only gpulib's headers.
add_library(gpulib_example MODULE example.c)
target_include_directories(gpulib_example PRIVATE $<TARGET_PROPERTY:gpulib::gpulib,INTERFACE_INCLUDE_DIRECTORIES>)
set_target_properties(gpulib_example PROPERTIES C_STANDARD 11 C_VISIBILITY_PRESET hidden)
