#pragma once

#include "core/array/array.hpp"

namespace gpulib {

/// Transforms over `axes`; a real transform halves or restores the last one listed. `lengths` is
/// empty, or gives the signal's length on each axis, to which the input is cut or padded.
Array fourier_transform(const Array& x, gpulib_fft_kind kind, const Dims& axes, const Dims& lengths,
                        gpulib_fft_scale scale);

}  // namespace gpulib
