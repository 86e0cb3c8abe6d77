# Settings and helpers for every target.

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "gpulib needs GCC 16 or later, not ${CMAKE_CXX_COMPILER_VERSION}; set CC and CXX")
endif()

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_C_STANDARD 23)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off
                    -ffunction-sections -fdata-sections)

if(GPULIB_SANITIZE)
  string(REGEX MATCH fuzzer is_fuzzing ${GPULIB_SANITIZE})
  # LLVM's libraries have no type information, which the checks of vptr and function need.
  add_compile_options(-fsanitize=${GPULIB_SANITIZE} -fno-sanitize=vptr,function -fno-sanitize-recover=all
                      -Wno-pass-failed -gline-tables-only $<IF:$<BOOL:${is_fuzzing}>,-O1,-O0>)
  add_compile_definitions(GPULIB_SANITIZED)
  add_link_options(-fsanitize=${GPULIB_SANITIZE})
else()
  # The system's C++ runtime, or that of a host program, may be older than the compiler's.
  # A sanitizer's runtime replaces parts of the shared one.
  add_link_options($<$<LINK_LANGUAGE:CXX>:-static-libstdc++> LINKER:--exclude-libs,libstdc++.a)
  # The same goes for libgcc, whose archive leaves out the unwinder that all must share.
  set(CMAKE_CXX_STANDARD_LIBRARIES "-l:libstdc++.a -lgcc")
endif()

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}
      CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE})
endif()

# The build tree is laid out like the installed one, so the library finds its plugins in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib")

find_package(Threads REQUIRED)
find_package(Boost 1.74 CONFIG REQUIRED)
# Only the replacement CUDA runtime, and some tests and benchmarks, use it.
find_package(CUDAToolkit QUIET)

# Parsing headers is most of the work in most files. Further arguments are more headers.
function(gpulib_precompile target)
  set(headers algorithm atomic cmath complex filesystem format functional map memory mutex optional
      span unordered_map vector boost/container/small_vector.hpp ${ARGN})
  list(TRANSFORM headers REPLACE ".+" "$<$<COMPILE_LANGUAGE:CXX>:<\\0$<ANGLE-R>>")
  target_precompile_headers(${target} PRIVATE ${headers})
endfunction()

# Adds a static library of all the .cpp files in and under some folders.
function(gpulib_add_library name)
  list(TRANSFORM ARGN APPEND "/*.cpp" OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  add_library(${name} STATIC ${sources})
endfunction()

# Queuing an operation passes through dozens of small functions in many files, and loops over a few
# dimensions, for which vector code is a loss.
function(gpulib_inline_across_files target)
  if(CMAKE_BUILD_TYPE STREQUAL Release AND CMAKE_CXX_COMPILER_ID STREQUAL GNU AND NOT GPULIB_SANITIZE)
    set_target_properties(${target} PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON)
    target_compile_options(${target} PRIVATE -O3 -fno-tree-vectorize -fno-tree-loop-distribute-patterns -fno-plt)
  endif()
endfunction()

# For what is loaded into other people's processes, which may bring another LLVM:
# it shows only its C entry points, and is never unloaded.
# A second argument names another list of exports.
function(gpulib_seal target)
  set(exports ${ARGN} ${PROJECT_SOURCE_DIR}/tools/cmake/exports.map)
  list(GET exports 0 exports)
  target_link_options(${target} PRIVATE
    LINKER:--version-script=${exports} LINKER:--gc-sections LINKER:-z,nodelete)
  # A sanitizer's runtime is in the program.
  if(NOT GPULIB_SANITIZE)
    target_link_options(${target} PRIVATE LINKER:--no-undefined)
  endif()
endfunction()

# A binding's scripts go to share/gpulib/FOLDER, in the build tree and in the installed one.
function(gpulib_add_scripts folder source)
  file(GLOB_RECURSE scripts RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/${source} CONFIGURE_DEPENDS ${source}/*)
  foreach(script ${scripts})
    configure_file(${source}/${script} ${PROJECT_BINARY_DIR}/share/gpulib/${folder}/${script} COPYONLY)
  endforeach()
  install(DIRECTORY ${PROJECT_BINARY_DIR}/share/gpulib/${folder} DESTINATION share/gpulib)
endfunction()

# Calls COMMAND(name template detail) for each name in a table whose rows are
# `template | names | detail`.
function(gpulib_for_each_row table command)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${table})
  file(STRINGS ${table} rows REGEX "^[a-z]")
  foreach(row ${rows})
    string(REGEX MATCH "^([a-z_]+) *\\| *([^|]*[^ |]) *\\|? *(.*)$" whole "${row}")
    set(template ${CMAKE_MATCH_1})
    set(detail "${CMAKE_MATCH_3}")
    separate_arguments(names UNIX_COMMAND "${CMAKE_MATCH_2}")
    foreach(name ${names})
      cmake_language(CALL ${command} ${name} ${template} "${detail}")
    endforeach()
  endforeach()
endfunction()
