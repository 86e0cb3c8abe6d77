#pragma once

#include "backends/cpu/array/patch.hpp"

namespace gpulib::cpu {

/// How a run is cut into patches. The order of a reduction's terms depends only on the run's shape,
/// so it gives the same bits on any number of threads.
class Tiling {
 public:
  explicit Tiling(const gpulib_program_run& run);

  int64_t points() const { return points_; }
  Totals totals() const;
  /// Whether every result comes from one patch, in one go.
  bool is_final() const;
  bool is_parallel() const;
  /// Threads that helped one another would lose more, in their caches, than they gained.
  bool is_brief() const;
  /// The run, with a point for each patch.
  gpulib_program_run tiled() const;

  int row = 0, column = 0;  ///< dimensions; there is no row dimension at rank 1
  int64_t rows = 1, columns = 1;
  int64_t splits = 1;  ///< tasks that share the patches of one total
  int rows_at_once = 1;
  // For totals: the rows that are folded at a time, and where to prefetch.
  int64_t group = 1, rows_ahead = 0, columns_ahead = 0;
  boost::container::small_vector<int64_t, 8> tiles;  ///< patches along each dimension

 private:
  bool reduces(int dimension) const { return dimension >= 0 && run_.reduced >> dimension & 1; }
  std::span<const gpulib_operand> operands() const {
    return {run_.operands, static_cast<size_t>(run_.program->operand_count)};
  }
  bool has_aliased_rows() const;
  /// Returns the wanted number of elements in a patch.
  int64_t choose_columns();
  void choose_group(int64_t elements);
  bool may_take_rows_at_once() const;
  bool gains_by_streams(int64_t min_columns) const;
  void choose_rows_at_once();
  int64_t choose_task_count() const;

  const gpulib_program_run& run_;
  int64_t points_, work_;
  bool is_ordered_;
};

}  // namespace gpulib::cpu
