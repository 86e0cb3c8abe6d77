// Reductions and scans. They are fused with the expression that they read.
#pragma once

#include "core/array/array.hpp"

namespace gpulib {

/// The result keeps the reduced axes, with extent 1. `dtype` is for sums and products, and may be
/// GPULIB_NO_DTYPE. A position counts through the reduced axes in row-major order.
Array reduce(gpulib_reduction kind, const Array& x, const Dims& axes,
             DType dtype = GPULIB_NO_DTYPE);
Array reduce_all(gpulib_reduction kind, const Array& x);
/// The sum of real numbers along an axis, rounded to `type` only at the end.
Array rounded_sum(const Array& x, int64_t axis, DType type);
Array variance(const Array& x, const Dims& axes, double correction);
/// Removes the axes that a reduction has kept.
Array drop_axes(Array reduced, const Dims& axes);

/// Inclusive running GPULIB_SUM or GPULIB_PRODUCT.
Array scan(gpulib_reduction kind, const Array& x, int64_t axis, DType dtype = GPULIB_NO_DTYPE);

}  // namespace gpulib
