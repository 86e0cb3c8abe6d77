find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# The package is complete in build/python. In a wheel, the library and its plugins are in gpulib/lib.
set(package ${PROJECT_BINARY_DIR}/python/gpulib)
file(GLOB sources CONFIGURE_DEPENDS extension/*.cpp)
nanobind_add_module(gpulib_python NB_STATIC NB_DOMAIN gpulib NB_SUPPRESS_WARNINGS NOMINSIZE ${sources})
target_link_libraries(gpulib_python PRIVATE gpulib Boost::headers)
gpulib_inline_across_files(gpulib_python)
set_target_properties(gpulib_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH "$ORIGIN/lib:$ORIGIN/../../lib")

file(GLOB modules CONFIGURE_DEPENDS gpulib/*.py gpulib/py.typed)
foreach(module ${modules})
  cmake_path(GET module FILENAME name)
  add_custom_command(OUTPUT ${package}/${name} DEPENDS ${module} COMMAND ${CMAKE_COMMAND} -E copy ${module} ${package})
  list(APPEND copies ${package}/${name})
endforeach()

set(stubs ${package}/_core/__init__.pyi)
add_custom_command(OUTPUT ${stubs} DEPENDS gpulib_python ${copies} WORKING_DIRECTORY ${package}/..
  COMMAND ${Python_EXECUTABLE} -m nanobind.stubgen --quiet --recursive -i . -m gpulib._core -O gpulib
          -p ${CMAKE_CURRENT_SOURCE_DIR}/extension/stub_patterns.txt)
add_custom_target(gpulib_python_package ALL DEPENDS ${stubs})

if(SKBUILD)
  install(TARGETS gpulib_python DESTINATION . COMPONENT runtime)
  install(DIRECTORY ${package}/_core DESTINATION . COMPONENT runtime)
  install(FILES ${modules} DESTINATION . COMPONENT runtime)
endif()
