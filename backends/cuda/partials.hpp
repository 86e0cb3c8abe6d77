#pragma once

#include <boost/container/small_vector.hpp>

#include "core/device/device.hpp"
#include "core/device/primitives.hpp"

namespace gpulib::cuda {

/// The second stage of reductions that have been split among blocks: a run that folds their
/// partial results into the first stage's outputs.
class FoldOfPartials {
 public:
  /// Each output's partial results start `bytes_apart` after the last one's. They are `splits`
  /// values for each kept point: next to each other if `splits_adjacent`, and otherwise as `splits`
  /// whole arrays of the kept points.
  FoldOfPartials(const gpulib_program_run& first, Address partials, int64_t bytes_apart,
                 int64_t splits, bool splits_adjacent);
  FoldOfPartials(const FoldOfPartials&) = delete;
  FoldOfPartials& operator=(const FoldOfPartials&) = delete;

  const gpulib_program_run& run() const { return run_; }

 private:
  template <typename T>
  using Few = boost::container::small_vector<T, 8>;

  Few<gpulib_instruction> loads_;
  Few<gpulib_output> outputs_;
  Few<gpulib_dtype> types_;
  Few<gpulib_operand> operands_;
  Few<int64_t> extents_, input_strides_, output_strides_;
  gpulib_program program_;
  gpulib_program_run run_;
};

}  // namespace gpulib::cuda
