#pragma once

#include "core/array/array.hpp"

namespace gpulib {

/// The product over the last two axes, with the others broadcast. A vector on the left is a row,
/// and on the right a column. Transposed views cost no copy.
Array matrix_product(const Array& a, const Array& b);

}  // namespace gpulib
