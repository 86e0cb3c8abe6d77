#pragma once

#include <array>
#include <cstdint>

#include "gpulib_plugin.h"

namespace gpulib {

/// Some of the dimensions of a program's iteration space, numbered as one flat range.
class Subspace {
 public:
  /// Bit d of `dimensions` selects dimension d.
  Subspace(const gpulib_program_run& run, uint32_t dimensions) : extents_(run.extents) {
    for (int d = run.rank - 1; d >= 0; --d) {
      if (!(dimensions >> d & 1)) continue;
      fastest_first_[rank_++] = static_cast<int8_t>(d);
      size_ *= extents_[d];
    }
  }

  int64_t size() const { return size_; }

  /// How far point `flat` moves an operand, in elements.
  int64_t displacement(int64_t flat, const gpulib_operand& operand) const {
    int64_t total = 0;
    for (int i = 0; i < rank_; ++i) {
      const int d = fastest_first_[i];
      if (i + 1 == rank_) return total + flat * operand.strides[d];
      total += flat % extents_[d] * operand.strides[d];
      flat /= extents_[d];
    }
    return total;
  }

 private:
  const int64_t* extents_;
  std::array<int8_t, GPULIB_MAX_RANK> fastest_first_{};
  int rank_ = 0;
  int64_t size_ = 1;
};

/// Elements in one transform's input and output.
struct TransformSizes {
  int64_t input, output;
};

inline TransformSizes sizes_of(const gpulib_transform& transform) {
  int64_t full = 1;
  for (int d = 0; d < transform.rank; ++d) full *= transform.lengths[d];
  const int64_t last = transform.lengths[transform.rank - 1];
  const int64_t half = full / last * (last / 2 + 1);
  return {transform.kind == GPULIB_FFT_TO_REAL ? half : full,
          transform.kind == GPULIB_FFT_FROM_REAL ? half : full};
}

}  // namespace gpulib
