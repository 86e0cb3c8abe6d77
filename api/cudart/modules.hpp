// The device code that a program registers as it starts. It is loaded when first used.
#pragma once

#include "api/cudart/runtime.hpp"

namespace gpulib::cudart {

struct Kernel {
  Handle function;
  gpulib_function_info info{};
  std::vector<int64_t> parameter_bytes;
  int architecture = 0;  ///< of its PTX
  int64_t max_dynamic_shared_bytes = 0;
  int preferred_carveout = cudaSharedmemCarveoutDefault;
};

/// By the address of its host stub, which also serves as its cudaKernel_t.
Kernel& find_kernel(const void* stub);

}  // namespace gpulib::cudart
