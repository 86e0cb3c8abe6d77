#pragma once

#include "backends/cuda/gpu.hpp"

namespace gpulib::cuda {

class CudaModule final : public Module {
 public:
  CudaModule(Gpu& gpu, int format, std::string_view image, const std::string& origin);
  ~CudaModule() override;

  /// Compiles the backend's own CUDA C++.
  static std::unique_ptr<CudaModule> compile(Gpu& gpu, std::string source);

  /// Needs a Gpu::Scope.
  Handle find_function(const std::string& name) const;

  std::unique_ptr<Function> load_function(const std::string& name) override;
  Variable find_variable(const std::string& name) override;
  gpulib_kernel_description describe_kernel(int index) override;

 private:
  Gpu& gpu_;
  Handle handle_ = nullptr;
  std::vector<Handle> functions_;
  std::vector<std::vector<int64_t>> parameter_sizes_;
};

}  // namespace gpulib::cuda
