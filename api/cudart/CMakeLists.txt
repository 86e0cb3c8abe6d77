# The replacement for NVIDIA's runtime. Its folder is on no search path: `gpulib exec` adds it.
find_library(ZSTD_ARCHIVE libzstd.a REQUIRED)
find_library(LZ4_ARCHIVE liblz4.a REQUIRED)
list(GET CUDAToolkit_INCLUDE_DIRS 0 cuda_headers)

# Sets a variable to the first group of each match in some of the Toolkit's headers.
function(find_in_headers variable pattern)
  set(found)
  foreach(header ${ARGN})
    file(STRINGS ${cuda_headers}/${header} lines REGEX "${pattern}")
    string(REGEX MATCHALL "${pattern}" matches "${lines}")
    list(TRANSFORM matches REPLACE "${pattern}" "\\1")
    list(APPEND found ${matches})
  endforeach()
  list(REMOVE_DUPLICATES found)
  set(${variable} ${found} PARENT_SCOPE)
endfunction()

function(write_lines file line)
  set(content)
  foreach(name ${ARGN})
    string(REPLACE "<name>" ${name} filled "${line}")
    string(APPEND content "${filled}\n")
  endforeach()
  string(REPLACE "<semicolon>" ";" content "${content}")
  file(CONFIGURE OUTPUT ${file} CONTENT "${content}\n" @ONLY)
endfunction()

# Every function that the headers declare exists, as a weak one that says that it is missing.
find_in_headers(functions "CUDARTAPI +(cuda[A-Za-z0-9_]+)\\(" cuda_runtime_api.h cuda_profiler_api.h
                cuda_gl_interop.h cuda_egl_interop.h cuda_vdpau_interop.h)
write_lines(cuda_functions.inc "GPULIB_CUDA_FUNCTION(<name>)" ${functions})
find_in_headers(errors "  (cudaError[A-Za-z0-9]+) *=" driver_types.h)
write_lines(cuda_errors.inc "GPULIB_CUDA_ERROR(<name>)" ${errors})
# The twins for --default-stream per-thread are aliases.
find_in_headers(blocking "__CUDART_API_PTDS\\((cuda[A-Za-z0-9_]+)\\)" cuda_runtime_api.h)
find_in_headers(queued "__CUDART_API_PTSZ\\((cuda[A-Za-z0-9_]+)\\)" cuda_runtime_api.h)
write_lines(blocking_twins.ld "<name>_ptds = <name><semicolon>" ${blocking})
write_lines(queued_twins.ld "<name>_ptsz = <name><semicolon>" ${queued} __cudaLaunchKernel)

add_library(gpulib_fat_binary STATIC fat_binary.cpp linking.cpp)
target_include_directories(gpulib_fat_binary PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(gpulib_fat_binary PRIVATE ${ZSTD_ARCHIVE} ${LZ4_ARCHIVE})

add_library(gpulib_cudart SHARED copies.cpp device.cpp errors.cpp graphs.cpp launches.cpp
            memory.cpp missing.c modules.cpp streams.cpp)
target_include_directories(gpulib_cudart SYSTEM PRIVATE ${cuda_headers} ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(gpulib_cudart PRIVATE gpulib_client gpulib_fat_binary
  ${CMAKE_CURRENT_BINARY_DIR}/blocking_twins.ld ${CMAKE_CURRENT_BINARY_DIR}/queued_twins.ld)
set_target_properties(gpulib_cudart PROPERTIES OUTPUT_NAME cudart SUFFIX .so.13
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/gpulib/cudart INSTALL_RPATH "$ORIGIN/../..")
gpulib_seal(gpulib_cudart ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
gpulib_precompile(gpulib_cudart)
install(TARGETS gpulib_cudart DESTINATION lib/gpulib/cudart)
