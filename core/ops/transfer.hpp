// Copies between arrays and host memory, which is packed and row-major, and between devices.
#pragma once

#include "core/array/array.hpp"

namespace gpulib {

/// With `wait`, the host memory is finished with on return. Otherwise the copy is queued on
/// `stream`.
void put(const Array& target, const void* data, const StreamPtr& stream = nullptr,
         bool wait = true);
void get(const Array& source, void* data, const StreamPtr& stream = nullptr, bool wait = true);

/// The only element of an array.
Scalar get_scalar(const Array& x);
int64_t get_integer(const Array& x);

/// A copy on another context. The caller holds both mutexes.
Array copy_to(Context& context, const Array& source);

}  // namespace gpulib
