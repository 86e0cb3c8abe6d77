// Serial scans, for the backends that compute in host memory.
#pragma once

#include <functional>
#include <vector>

#include "core/device/device.hpp"
#include "core/device/dtype.hpp"

namespace gpulib {

/// Calls `visitor(T{}, identity, combine)` with a scan's element type and its accumulator's
/// identity and operation. Integers accumulate unsigned, where overflow is defined.
template <typename Visitor>
void visit_scan(const gpulib_scan& scan, Visitor&& visitor) {
  visit_wide(scan.dtype, [&]<typename T>(T element) {
    using Accumulator = std::conditional_t<std::is_floating_point_v<T>, double, uint64_t>;
    if (scan.combine == GPULIB_OP_ADD) {
      visitor(element, static_cast<Accumulator>(std::is_floating_point_v<T> ? -0.0 : 0.0),
              std::plus());
    } else {
      visitor(element, Accumulator{1}, std::multiplies());
    }
  });
}

/// Scans `length` elements `stride` apart, continuing from `running`.
template <typename T, typename Accumulator, typename Combine>
void scan_line(const T* input, T* output, int64_t length, int64_t stride, Accumulator running,
               Combine combine) {
  for (int64_t i = 0; i < length * stride; i += stride) {
    running = combine(running, static_cast<Accumulator>(input[i]));
    output[i] = static_cast<T>(running);
  }
}

}  // namespace gpulib
