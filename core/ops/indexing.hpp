// Reading and writing through arrays of indices.
#pragma once

#include "core/array/array.hpp"

namespace gpulib {

/// The integer `indices`, broadcast together, index consecutive axes from `axis` on, and their
/// shape replaces those axes. Lazy, apart from the check of the indices.
Array gather(const Array& x, int64_t axis, const std::vector<Array>& indices,
             gpulib_index_mode mode);
/// Writes `values` where gather would read. Of several writes to one element, the last wins.
void scatter(const Array& x, int64_t axis, const std::vector<Array>& indices,
             gpulib_index_mode mode, const Array& values);

/// The flat, row-major positions of the non-zero elements.
Array nonzero(const Array& x);

/// int64 counts for `bins` equal bins from `low` to `high`; the last bin includes `high`.
Array histogram(const Array& x, int64_t bins, double low, double high);

}  // namespace gpulib
