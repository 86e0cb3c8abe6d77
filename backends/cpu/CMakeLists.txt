find_package(OpenMP REQUIRED COMPONENTS CXX)
find_program(LLVM_CONFIG NAMES llvm-config-22 llvm-config REQUIRED)
find_library(SLEEF_LIBRARY sleef REQUIRED)

# llvm-config, because LLVM's CMake package demands development files that nothing here uses.
function(ask_llvm variable)
  execute_process(COMMAND ${LLVM_CONFIG} ${ARGN} OUTPUT_VARIABLE answer
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(answer UNIX_COMMAND "${answer}")
  set(${variable} ${answer} PARENT_SCOPE)
endfunction()
ask_llvm(llvm_version --version)
if(NOT llvm_version MATCHES "^22\\.")
  message(FATAL_ERROR "The cpu plugin needs LLVM 22, not ${llvm_version}; or set GPULIB_CPU=OFF")
endif()
ask_llvm(llvm_includes --includedir)
ask_llvm(llvm_archives --link-static --libfiles orcjit x86codegen passes)
find_library(ZLIB_ARCHIVE libz.a REQUIRED)
find_library(ZSTD_ARCHIVE libzstd.a REQUIRED)

gpulib_add_library(gpulib_backend_cpu .)
target_include_directories(gpulib_backend_cpu SYSTEM PRIVATE ${llvm_includes})
target_link_libraries(gpulib_backend_cpu
  PUBLIC gpulib_base PRIVATE OpenMP::OpenMP_CXX ${llvm_archives} ${ZLIB_ARCHIVE} ${ZSTD_ARCHIVE})
gpulib_precompile(gpulib_backend_cpu llvm/IR/IRBuilder.h llvm/IR/Module.h)

# The sort's loops are specialised for keys without positions only at this level.
set_source_files_properties(array/sort.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>
                            SKIP_PRECOMPILE_HEADERS ON)

if(GPULIB_FFTW)
  foreach(archive fftw3_omp fftw3f_omp fftw3 fftw3f)
    find_library(${archive}_ARCHIVE lib${archive}.a REQUIRED)
    target_link_libraries(gpulib_backend_cpu PRIVATE ${${archive}_ARCHIVE})
  endforeach()
  target_compile_definitions(gpulib_backend_cpu PRIVATE GPULIB_FFTW)
endif()

# Distributions have no static SLEEF, so a copy travels beside the plugin.
file(REAL_PATH ${SLEEF_LIBRARY} sleef_file)
configure_file(${sleef_file} ${PROJECT_BINARY_DIR}/lib/gpulib/libsleef.so.3 COPYONLY)
install(FILES ${sleef_file} DESTINATION lib/gpulib RENAME libsleef.so.3 COMPONENT runtime)
