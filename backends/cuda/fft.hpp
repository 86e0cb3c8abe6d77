#pragma once

#include "backends/cuda/gpu.hpp"
#include "core/base/lru_cache.hpp"

namespace gpulib::cuda {

/// Transforms by cuFFT, which is loaded on first use.
class Fft {
 public:
  explicit Fft(const Gpu& gpu);
  ~Fft();

  void transform(const gpulib_transform& transform);
  int64_t plan_count() const { return static_cast<int64_t>(plans_.size()); }
  void drop_plans();

 private:
  class Plan;
  const Gpu& gpu_;
  LruCache<std::unique_ptr<Plan>> plans_;
};

}  // namespace gpulib::cuda
