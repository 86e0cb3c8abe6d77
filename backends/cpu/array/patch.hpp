// An array program compiled for a patch: some rows and columns of its iteration space.
#pragma once

#include <boost/container/small_vector.hpp>

#include "backends/cpu/jit/jit.hpp"
#include "core/device/primitives.hpp"

namespace gpulib::cpu {

/// Where an operand is in a patch. Strides are in elements.
struct PatchOperand {
  int64_t start;  ///< an address; for an index operand, a position
  int64_t row_stride, column_stride;
  int64_t bytes_ahead;  ///< how far to prefetch, for Totals::by_column
};

/// `group` is for Totals::by_column: how many rows to fold before the totals go back to memory.
using PatchFunction = void(const PatchOperand* operands, const uint64_t* scalars, int64_t rows,
                           int64_t columns, int64_t group);

inline constexpr int max_shuffled_stride = 4;

/// From -1 to max_shuffled_stride, the stride itself.
enum class Step : int8_t {
  none,
  unit,
  general = max_shuffled_stride + 1,
  repeated,  ///< unit, and the same in every row, so always in the cache
  distant,   ///< unit, and read from memory
  streaming  ///< unit, and too large to be worth caching
};

inline bool is_packed(Step step) { return step == Step::unit || step >= Step::repeated; }

/// Which totals a patch of a reduction has. For those by row, an output's step and column stride
/// lead from one row's total to the next.
enum class Totals : uint8_t { none, one, by_row, by_column };

/// A long program may start as a draft, which compiles soonest. Once it is much used, it takes
/// several vectors at a time.
enum class Tier : uint8_t { only, draft, wide };

/// What a patch is specialised for, besides its program.
struct PatchVariant {
  int max_columns;  ///< a power of two, for short rows
  Totals totals;
  /// Rows that have code of their own in the innermost loop. For totals by row they share what is
  /// repeated; for totals by column, processors can then tell their streams apart and prefetch
  /// them. For one total, they are parts of a row.
  int rows_at_once;
  /// The totals are the results. Otherwise outputs are accumulators, which the patch folds into.
  bool is_final;
  Tier tier;
  boost::container::small_vector<Step, 16> steps;  ///< how each operand moves from column to column
};

/// Worth generating several copies of.
bool is_short(const gpulib_program& program);
bool is_long(const gpulib_program& program);
void emit_patch(Builder& builder, const gpulib_program& program, const PatchVariant& variant);

}  // namespace gpulib::cpu
