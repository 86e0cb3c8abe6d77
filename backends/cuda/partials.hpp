#pragma once

#include <vector>

#include "core/device/device.hpp"
#include "core/device/primitives.hpp"

namespace gpulib::cuda {

/// The second stage of a reduction that a backend has split among workers: a run that folds their
/// partial results into the first stage's output.
class FoldOfPartials {
 public:
  /// `partials` holds `splits` values for each kept point: next to each other if
  /// `splits_adjacent`, and otherwise as `splits` whole arrays of the kept points.
  FoldOfPartials(const gpulib_program_run& first, Address partials, int64_t splits,
                 bool splits_adjacent);
  FoldOfPartials(const FoldOfPartials&) = delete;
  FoldOfPartials& operator=(const FoldOfPartials&) = delete;

  const gpulib_program_run& run() const { return run_; }

 private:
  gpulib_instruction load_;
  gpulib_output output_;
  gpulib_dtype types_[2];
  gpulib_program program_;
  std::vector<int64_t> extents_, input_strides_, output_strides_;
  gpulib_operand operands_[2];
  gpulib_program_run run_;
};

}  // namespace gpulib::cuda
