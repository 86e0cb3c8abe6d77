/* Each runtime function that no other file defines. The real ones take arguments, which the caller
 * cleans up, and all but a few return an error code. */
int gpulib_cudart_lacks(const char* name);

#define GPULIB_CUDA_FUNCTION(name) \
  __attribute__((weak, visibility("default"))) int name(void) { return gpulib_cudart_lacks(#name); }
#include "cuda_functions.inc"
