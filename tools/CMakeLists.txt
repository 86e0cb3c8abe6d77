find_package(CLI11 2 CONFIG REQUIRED)
add_library(gpulib_npy STATIC cli/npy.cpp)
target_link_libraries(gpulib_npy PUBLIC gpulib_client)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS cli/*.cpp)
list(FILTER sources EXCLUDE REGEX "/npy.cpp$")
add_executable(gpulib_cli ${sources})
set_target_properties(gpulib_cli PROPERTIES OUTPUT_NAME gpulib)
target_link_libraries(gpulib_cli PRIVATE gpulib_npy CLI11::CLI11)
gpulib_precompile(gpulib_cli print)
if(TARGET gpulib_cudart)
  add_dependencies(gpulib_cli gpulib_cudart)
endif()
install(TARGETS gpulib_cli DESTINATION bin)

add_executable(gpulib_demo demo/demo.c)
target_link_libraries(gpulib_demo PRIVATE gpulib m)
# Users may copy it, and their compilers may be older.
set_target_properties(gpulib_demo PROPERTIES C_STANDARD 11)

add_subdirectory(bench)
