#pragma once

#include <xmmintrin.h>

#include <cstdint>

namespace gpulib {

constexpr int64_t ceil_div(int64_t value, int64_t divisor) {
  return (value + divisor - 1) / divisor;
}
constexpr int64_t round_up(int64_t value, int64_t step) { return ceil_div(value, step) * step; }

/// The low `count` bits, for a count of 0 to 64.
constexpr uint64_t low_bits(int count) { return count >= 64 ? ~0ULL : (1ULL << count) - 1; }

/// IEEE defaults for this scope (round to nearest, no traps, subnormals kept), whatever the host
/// program has chosen. The host's mode comes back afterwards.
class DefaultFloatingPoint {
 public:
  DefaultFloatingPoint() {
    if (differs()) _mm_setcsr(default_mode);
  }
  ~DefaultFloatingPoint() {
    if (differs()) _mm_setcsr(saved_);
  }
  DefaultFloatingPoint(const DefaultFloatingPoint&) = delete;
  DefaultFloatingPoint& operator=(const DefaultFloatingPoint&) = delete;

 private:
  static constexpr unsigned default_mode = _MM_MASK_MASK;
  bool differs() const { return (saved_ & ~_MM_EXCEPT_MASK) != default_mode; }

  unsigned saved_ = _mm_getcsr();
};

}  // namespace gpulib
