#pragma once

#include "backends/cuda/gpu.hpp"

namespace gpulib::cuda {

/// Matrix products by cuBLAS, which is loaded on first use.
class Blas {
 public:
  void multiply(const gpulib_product& product);

 private:
  Handle handle_ = nullptr;
};

}  // namespace gpulib::cuda
