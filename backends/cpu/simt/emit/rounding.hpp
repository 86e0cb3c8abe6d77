// Floating-point formats and rounding modes that x86 lacks, built from exact steps in double.
#pragma once

#include "backends/cpu/jit/builder.hpp"
#include "backends/cpu/simt/op.hpp"

namespace gpulib::cpu::simt {

enum class Rounding : uint8_t { nearest, zero, down, up, away, odd };

/// From the modifiers .rn, .rz, .rm, .rp and .rna, or their integer forms.
Rounding rounding_of(const Op& op);

struct Format {
  int exponent_bits, fraction_bits;
  bool has_infinity = true;

  int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  int bits() const { return 1 + exponent_bits + fraction_bits; }
  double smallest_normal() const;
  double largest() const;
  bool operator==(const Format&) const = default;
};

inline constexpr Format single_format{8, 23}, half_format{5, 10}, bfloat_format{8, 7};

/// Of one element of a floating type other than f64.
Format format_of(Type type);

/// A float that equals the value with these bits.
Val decode(Val bits, Format format);
/// The bits of a float or double, rounded. With `finite`, what overflows becomes the largest value.
Val encode(Val value, Format format, Rounding rounding, bool finite = false);
/// Element `index` of a value of a floating type, as a float or a double.
Val float_element(Val value, Type type, int index, bool flushed);

Val round_to_integer(Val value, Rounding rounding);
/// a + b, of doubles whose sum cannot overflow. Rounding to odd keeps a later rounding correct.
Val rounded_sum(Val a, Val b, Rounding rounding);
/// A subnormal number of the format becomes a zero of the same sign.
Val flush(Val value, Format format = single_format);
/// Clamps to [0, 1], with 0 for NaN.
Val saturate_unit(Val value);
/// Negative values and -0 become +0; NaN stays.
Val rectify(Val value);
Val copy_sign(Val magnitude, Val sign);

}  // namespace gpulib::cpu::simt
