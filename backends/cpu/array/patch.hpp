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
};

/// A reduction's output operand is an array of accumulators, which the patch folds into.
using PatchFunction = void(const PatchOperand* operands, const uint64_t* scalars, int64_t rows,
                           int64_t columns);

inline constexpr int max_shuffled_stride = 4;

/// From -1 to max_shuffled_stride, the stride itself.
enum class Step : int8_t {
  none,
  unit,
  general = max_shuffled_stride + 1,
  repeated,  ///< unit, and the same in every row, so always in the cache
  streaming  ///< unit, and too large to be worth caching
};

/// How each operand moves from column to column.
using Steps = boost::container::small_vector<Step, 16>;

void emit_patch(Builder& builder, const gpulib_program& program, const Steps& steps);

}  // namespace gpulib::cpu
