// Arrays that are computed from their positions. All are lazy.
#pragma once

#include "core/array/array.hpp"

namespace gpulib {

/// `value` as `dtype`. An integer that does not fit, or a lost imaginary part, is an error.
Value checked_parameter(DType dtype, const Scalar& value);

Array full(Context& context, DType dtype, const Dims& shape, const Scalar& value);
/// int64 0, 1, ..., count - 1.
Array positions(Context& context, int64_t count);
/// start + i * step.
Array arange(Context& context, DType dtype, int64_t count, const Scalar& start, const Scalar& step);
Array linspace(Context& context, DType dtype, int64_t count, const Scalar& start,
               const Scalar& stop, bool endpoint);
/// Zeroes what lies outside the diagonals `lowest` to `highest` of the last two axes.
Array band(const Array& x, int64_t lowest, int64_t highest);

/// Elements `offset` and up of the stream of uniform [0, 1) or standard normal numbers for `seed`.
Array random_array(Context& context, DType dtype, const Dims& shape, bool normal, uint64_t seed,
                   uint64_t offset);

}  // namespace gpulib
