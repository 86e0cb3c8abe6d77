// Other ways of looking at an array's storage, and copies that only move elements.
#pragma once

#include "core/array/array.hpp"

namespace gpulib {

void narrow(Layout& layout, int axis, const gpulib_range& range);
Array slice(const Array& x, int axis, const gpulib_range& range);
Array slice(const Array& x, int axis, int64_t start, int64_t count);
Array transpose(const Array& x, const Dims& axes);
Array reverse_axes(const Array& x);
/// `x` for row-major order, and its transpose for column-major: the last index is then fastest.
Array in_order(const Array& x, gpulib_order order);
/// The axes that `last` does not list, followed by those that it does.
Dims axes_ending_with(const Dims& last, int rank);
Array broadcast_to(const Array& x, const Dims& shape);
/// A vector as an array of `rank` dimensions that runs along `axis`.
Array along(const Array& vector, int axis, int rank);

/// Row-major; one extent may be -1. A view if strides allow, and otherwise a lazy copy.
Array reshape(const Array& x, Dims shape);
Array flatten(const Array& x);

Array concatenate(const std::vector<Array>& arrays, int64_t axis);
/// Circular; a positive shift moves elements to higher indices. One shift for each axis.
Array shift(const Array& x, const Dims& shifts);

/// The region with inclusive bounds (low, high) on each axis, where -1 is the axis's end.
Array region(const Array& x, std::span<const int64_t> bounds);
/// Copies in flat order between arrays of equal count.
void assign_flat(const Array& target, const Array& source, gpulib_order order);

}  // namespace gpulib
