#pragma once

#include <boost/container/small_vector.hpp>

#include "backends/cpu/array/patch.hpp"
#include "backends/cpu/heap.hpp"
#include "core/base/numbers.hpp"
#include "core/device/primitives.hpp"

namespace gpulib::cpu {

/// The partial results of one reduction: for each split, a packed array of the kept points.
class Accumulators {
 public:
  Accumulators(Heap& heap, const gpulib_program_run& run, const gpulib_output& output,
               int64_t splits);

  /// Stands in for the output's operand, at the first split.
  gpulib_operand operand() const { return {buffer_->address(), 0, 0, strides_.data()}; }
  /// In elements. Each split starts on a cache line, unless they are too small for that to matter.
  int64_t split_stride() const { return points_ < 64 ? points_ : round_up(points_, 16); }
  /// Each patch's part must be started before its first use, and is then in the right cache.
  void start(const PatchOperand& place, int64_t rows, int64_t columns) const;
  /// Folds the splits and stores the results.
  void finish() const;

 private:
  const gpulib_program_run& run_;
  const gpulib_output& output_;
  DType type_;
  int64_t splits_, points_ = 1;
  boost::container::small_vector<int64_t, 4> strides_;
  std::unique_ptr<Buffer> buffer_;
};

}  // namespace gpulib::cpu
