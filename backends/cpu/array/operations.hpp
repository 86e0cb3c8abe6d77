#pragma once

#include "backends/cpu/heap.hpp"
#include "backends/cpu/jit/jit.hpp"
#include "core/base/lru_cache.hpp"

namespace gpulib::cpu {

struct CompiledPatches {
  std::unique_ptr<Code> narrow, wide;
  int64_t points_run = 0;
};
using CodeCache = LruCache<CompiledPatches>;

void run_program(Heap& heap, CodeCache& cache, const gpulib_program_run& run);
void run_compaction(const gpulib_compaction& job);
void run_scan(const gpulib_scan& scan);
void run_sort(Heap& heap, const gpulib_sorting& sorting);
/// False if OpenBLAS is not installed, or the matrices are too large for it.
bool run_product(const gpulib_product& product);

/// Transforms by FFTW, if that was built in.
class Fft {
 public:
  bool transform(Heap& heap, const gpulib_transform& transform);
  int64_t plan_count() const { return static_cast<int64_t>(plans_.size()); }
  void drop_plans() { plans_.clear(); }

 private:
  static constexpr size_t max_plans = 32;
  LruCache<std::shared_ptr<void>> plans_{max_plans};
};

}  // namespace gpulib::cpu
