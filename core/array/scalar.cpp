#include "core/array/scalar.hpp"

#include <algorithm>

namespace gpulib {
namespace {

int kind_rank(DType type) {
  return is_complex(type) ? 3 : is_floating(type) ? 2 : is_integer(type) ? 1 : 0;
}

}  // namespace

bool Scalar::fits(DType to) const {
  // long double holds every 64-bit integer and every double.
  const auto exact = [](Bits bits, DType type) {
    return visit_real(type,
                      [&]<typename T>(T) { return static_cast<long double>(from_bits<T>(bits)); });
  };
  return imaginary() == 0 && exact(real_, real_type(type_)) == exact(part(0, to), to);
}

std::string Scalar::describe() const {
  if (is_complex(type_)) return text("({}{:+}j)", real(), imaginary());
  return visit_real(type_, [&]<typename T>(T) { return text("{}", from_bits<T>(real_)); });
}

DType inexact_type(DType type) {
  return is_inexact(type) ? type : size_of(type) <= 2 ? GPULIB_FLOAT32 : GPULIB_FLOAT64;
}

DType promote(DType first, DType second) {
  if (first == second || second == GPULIB_BOOL) return first;
  if (first == GPULIB_BOOL) return second;
  if (is_inexact(first) || is_inexact(second)) {
    const DType real = std::max(real_type(inexact_type(first)), real_type(inexact_type(second)));
    return is_complex(first) || is_complex(second) ? complex_type(real) : real;
  }
  if (is_signed(first) == is_signed(second)) return std::max(first, second);
  if (is_signed(second)) std::swap(first, second);
  if (second == GPULIB_UINT64) return GPULIB_FLOAT64;
  return integer_type(std::max(size_of(first), 2 * size_of(second)), true);
}

DType promote(DType array, const Scalar& scalar) {
  if (kind_rank(scalar.type()) <= kind_rank(array)) return array;
  return is_floating(array) ? complex_type(array) : scalar.type();
}

}  // namespace gpulib
