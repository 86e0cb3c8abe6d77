#include <cassert>
#include <string>

#include "expect.h"

__global__ void store(int* target) { *target = 1; }
__global__ void doubt(int value) { assert(value > 0); }

int main(int, char** argv) {
  const std::string mode = argv[1];
  if (mode == "missing") {
    cudaArray_t array;
    const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    GIVES(cudaMallocArray(&array, &format, 4), cudaErrorNotSupported);
    OK(cudaDeviceSynchronize());
  } else {
    const cudaError_t code = mode == "assert" ? cudaErrorAssert : cudaErrorIllegalAddress;
    mode == "assert" ? doubt<<<1, 1>>>(0) : store<<<1, 1>>>(nullptr);
    void* pointer;
    int count;
    GIVES(cudaDeviceSynchronize(), code);
    GIVES(cudaGetLastError(), cudaSuccess);  // it has been read, but it comes back
    GIVES(cudaMalloc(&pointer, 4), code);
    OK(cudaGetDeviceCount(&count));
  }
  std::printf("passed\n");
}
