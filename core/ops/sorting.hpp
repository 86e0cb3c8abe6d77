// Sorting, and what builds on it. Sorts are stable, and NaN is the greatest value.
#pragma once

#include "core/array/array.hpp"

namespace gpulib {

/// An unsigned number that orders as `value` does. NaN is the greatest, and -0 ties with +0.
Expr comparison_key(const Expr& value);

Array sort(const Array& x, int64_t axis, bool descending);
Array argsort(const Array& x, int64_t axis, bool descending);

/// Where each value would go in the ascending vector `sorted`: before its equals, or after.
Array search_sorted(const Array& sorted, const Array& values, bool after);

/// Every NaN counts as distinct.
struct Unique {
  Array values;   ///< ascending
  Array first;    ///< flat position of each one's first occurrence
  Array inverse;  ///< for each element, the index of its value
  Array counts;
};
Unique unique(const Array& x);

/// Each element along `axis`, as many times as `counts` (a vector or one number) says.
Array repeat(const Array& x, const Array& counts, int64_t axis);

}  // namespace gpulib
