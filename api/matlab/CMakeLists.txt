find_program(MKOCTFILE mkoctfile REQUIRED)
execute_process(COMMAND ${MKOCTFILE} -p OCTINCLUDEDIR OUTPUT_VARIABLE octave_includes
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)

set(folder ${PROJECT_BINARY_DIR}/share/gpulib/matlab)
file(GLOB sources CONFIGURE_DEPENDS mex/*.cpp)
add_library(gpulib_mex MODULE ${sources})
target_include_directories(gpulib_mex SYSTEM PRIVATE ${octave_includes})
target_compile_definitions(gpulib_mex PRIVATE MX_HAS_INTERLEAVED_COMPLEX=1 GPULIB_OCTAVE)
target_link_libraries(gpulib_mex PRIVATE gpulib_client)
gpulib_precompile(gpulib_mex)
set_target_properties(gpulib_mex PROPERTIES PREFIX "" SUFFIX .mex LIBRARY_OUTPUT_DIRECTORY ${folder}
                      INSTALL_RPATH "$ORIGIN/../../../lib")

# Each method of a class in an @ folder needs a file.
function(write_method name template expression)
  set(place @gpuArray)
  if(template STREQUAL "override")
    set(place overrides)
  endif()
  configure_file(templates/${template}.m.in ${folder}/${place}/${name}.m @ONLY)
endfunction()
gpulib_for_each_row(methods.txt write_method)
gpulib_add_scripts(matlab scripts)
