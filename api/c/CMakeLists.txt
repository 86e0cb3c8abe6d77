file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(gpulib SHARED ${sources})
add_library(gpulib::gpulib ALIAS gpulib)
target_link_libraries(gpulib PRIVATE gpulib_core gpulib_backend_host)
target_compile_definitions(gpulib PRIVATE GPULIB_VERSION="${PROJECT_VERSION}")
target_include_directories(gpulib PUBLIC
  "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR};${PROJECT_SOURCE_DIR}/core/include>"
  $<INSTALL_INTERFACE:include>)
set_target_properties(gpulib PROPERTIES INSTALL_RPATH "")
gpulib_seal(gpulib)
gpulib_precompile(gpulib)
gpulib_inline_across_files(gpulib)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(gpulibConfigVersion.cmake COMPATIBILITY SameMajorVersion)
configure_file(gpulib.pc.in gpulib.pc @ONLY)

install(TARGETS gpulib EXPORT gpulib DESTINATION lib COMPONENT runtime)
install(EXPORT gpulib NAMESPACE gpulib:: FILE gpulibConfig.cmake DESTINATION lib/cmake/gpulib)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/gpulibConfigVersion.cmake DESTINATION lib/cmake/gpulib)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/gpulib.pc DESTINATION lib/pkgconfig)
install(FILES gpulib.h DESTINATION include)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/core/include/ DESTINATION include)
