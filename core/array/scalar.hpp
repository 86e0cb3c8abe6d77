#pragma once

#include <concepts>
#include <string>

#include "core/device/primitives.hpp"

namespace gpulib {

/// A number given by the caller. It has a kind but no width: it takes that of the arrays it meets.
class Scalar {
 public:
  Scalar(bool value) : type_(GPULIB_BOOL), real_(value) {}
  template <std::signed_integral T>
  Scalar(T value) : type_(GPULIB_INT64), real_(to_bits<int64_t>(value)) {}
  Scalar(uint64_t value) : type_(value >> 63 ? GPULIB_UINT64 : GPULIB_INT64), real_(value) {}
  Scalar(double value) : type_(GPULIB_FLOAT64), real_(to_bits(value)) {}
  Scalar(double real, double imaginary)
      : type_(GPULIB_COMPLEX128), real_(to_bits(real)), imaginary_(to_bits(imaginary)) {}

  /// The widest type of its kind.
  DType type() const { return type_; }

  /// One part, cast to the real type `to`.
  Bits part(int index, DType to) const {
    return cast_bits(index == 0 ? real_ : imaginary_, real_type(type_), to);
  }
  double real() const { return from_bits<double>(part(0, GPULIB_FLOAT64)); }
  double imaginary() const { return from_bits<double>(imaginary_); }

  /// Whether the integer or boolean type `to` holds it exactly.
  bool fits(DType to) const;

  std::string describe() const;

 private:
  DType type_;
  Bits real_, imaginary_ = 0;
};

/// The type of a result, by NumPy's rules.
DType promote(DType first, DType second);
DType promote(DType array, const Scalar& scalar);
/// The floating type that NumPy computes this one's functions in; a complex type itself.
DType inexact_type(DType type);

}  // namespace gpulib
