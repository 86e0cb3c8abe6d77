// IDL's ways of resampling. Results have the input's type; integers truncate.
#pragma once

#include "core/array/array.hpp"

namespace gpulib {

/// Linear interpolation at points given by one coordinate array for each of up to three axes,
/// broadcast together. Coordinates clamp to the edges.
Array interpolate(const Array& x, const std::vector<Array>& coordinates);

/// Element i of m comes from i * n / m, or with `minus_one` from i * (n - 1) / (m - 1): rounded
/// down, or interpolated if `linear`.
Array congrid(const Array& x, const Dims& shape, bool linear, bool minus_one);

/// By whole factors: shrinking averages and growing interpolates, unless `sample`.
Array rebin(const Array& x, const Dims& shape, bool sample);

}  // namespace gpulib
