# What backends may use too.
gpulib_add_library(gpulib_base base device ptx)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
target_include_directories(gpulib_base PUBLIC ${PROJECT_SOURCE_DIR} include ${PROJECT_SOURCE_DIR}/plugins)
target_include_directories(gpulib_base SYSTEM PUBLIC ${XXHASH_INCLUDE_DIR})
target_compile_definitions(gpulib_base PRIVATE BOOST_DLL_USE_STD_FS)
target_link_libraries(gpulib_base PUBLIC Boost::headers Threads::Threads ${CMAKE_DL_LIBS})
gpulib_precompile(gpulib_base)

gpulib_add_library(gpulib_core runtime array ops kernel)
target_link_libraries(gpulib_core PUBLIC gpulib_base)
gpulib_precompile(gpulib_core)
gpulib_inline_across_files(gpulib_core)
