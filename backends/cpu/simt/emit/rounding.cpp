#include "backends/cpu/simt/emit/rounding.hpp"

#include <cmath>

#include "backends/cpu/simt/emit/compute.hpp"

namespace gpulib::cpu::simt {
namespace {

namespace intrinsic = llvm::Intrinsic;
constexpr double infinity = std::numeric_limits<double>::infinity();

bool has_half_instructions(Format format) {
  return format == half_format && target_isa() >= Isa::avx2;
}

/// The double that is `value` rounded to the format.
Val round_to_format(Val value, Format format, Rounding rounding, bool finite) {
  const Val bits = value.as_integer();
  const Val exponent = minimum(maximum(bits >> 52 & 0x7FF, bits.like(1024 - format.bias())),
                               bits.like(1025 + format.bias()));
  const Val unit = exponent - format.fraction_bits;
  const Val rounded =
      round_to_integer(value * ((unit.like(2046) - unit) << 52).as_float(), rounding) *
      (unit << 52).as_float();

  const Val largest = value.like_real(format.largest()), negative = is_negative(value);
  Val overflows_to_infinity = equal(magnitude(value), value.like_real(infinity));
  if (rounding == Rounding::nearest || rounding == Rounding::away)
    overflows_to_infinity = negative.like(1);
  if (rounding == Rounding::down) overflows_to_infinity = overflows_to_infinity | negative;
  if (rounding == Rounding::up) overflows_to_infinity = overflows_to_infinity | ~negative;
  const Val limit =
      finite ? largest : select(overflows_to_infinity, value.like_real(infinity), largest);
  return select(less(largest, magnitude(rounded)), copy_sign(limit, value), rounded);
}

}  // namespace

Rounding rounding_of(const Op& op) {
  if (op.has("rz") || op.has("rzi")) return Rounding::zero;
  if (op.has("rm") || op.has("rmi")) return Rounding::down;
  if (op.has("rp") || op.has("rpi")) return Rounding::up;
  return op.has("rna") ? Rounding::away : Rounding::nearest;
}

double Format::smallest_normal() const { return std::ldexp(1.0, 1 - bias()); }

// Without infinities, the top exponent holds ordinary numbers and one NaN.
double Format::largest() const {
  return has_infinity ? std::ldexp(2 - std::ldexp(1.0, -fraction_bits), bias())
                      : std::ldexp(2 - std::ldexp(2.0, -fraction_bits), bias() + 1);
}

Format format_of(Type type) {
  return type.kind == Type::Kind::bfloat ? bfloat_format
         : type.bits / type.lanes == 16  ? half_format
                                         : single_format;
}

Val copy_sign(Val magnitude, Val sign) { return magnitude.call(intrinsic::copysign, {sign}); }

Val decode(Val bits, Format format) {
  if (has_half_instructions(format)) return bits.as_float().to_float(32);
  const Val wide = bits.resize(32);
  const int shift = 23 - format.fraction_bits, size_mask = (1 << (format.bits() - 1)) - 1;
  if (format.exponent_bits == 8) return (wide << shift).as_float();
  const Val size = wide & size_mask, moved = (size << shift).as_float();
  const Val special = less_equal(
      size.like(format.has_infinity ? size_mask >> format.fraction_bits << format.fraction_bits
                                    : size_mask),
      size);
  const Val value =
      select(special, size << shift | 0x7F800000,
             (moved * moved.like_real(std::ldexp(1.0, 127 - format.bias()))).as_integer());
  return (value | (wide >> (format.bits() - 1) << 31)).as_float();
}

Val encode(Val value, Format format, Rounding rounding, bool finite) {
  const bool ordinary = rounding == Rounding::nearest && !finite;
  if (format == single_format)
    return (ordinary ? value : round_to_format(value.to_float(64), format, rounding, finite))
        .to_float(32);
  const int shift = 23 - format.fraction_bits, size_mask = (1 << (format.bits() - 1)) - 1;
  Val bits;
  if (ordinary && value.bits() == 32 && has_half_instructions(format)) {
    bits = value.to_float(16).as_integer();
  } else if (ordinary && value.bits() == 32 && format == bfloat_format) {
    bits = (value.as_integer() + 0x7FFF + (value.as_integer() >> 16 & 1)) >> 16;
  } else {
    const Val rounded = round_to_format(value.to_float(64), format, rounding, finite).to_float(32);
    const Val size = (magnitude(rounded) * rounded.like_real(std::ldexp(1.0, format.bias() - 127)))
                             .as_integer() >>
                         shift &
                     size_mask;
    bits = size | rounded.as_integer() >> 31 << (format.bits() - 1);
  }
  return select(is_nan(value), bits.like(size_mask), bits)
      .resize(format.bits() > 16 ? 32 : format.bits());
}

Val float_element(Val value, Type type, int index, bool flushed) {
  if (type == f64) return value;
  const Val element = type == f32 ? value : decode(field(value, index, 16), format_of(type));
  return flushed ? flush(element, format_of(type)) : element;
}

Val round_to_integer(Val value, Rounding rounding) {
  return value.call(std::array{intrinsic::rint, intrinsic::trunc, intrinsic::floor, intrinsic::ceil,
                               intrinsic::round}[static_cast<int>(rounding)]);
}

Val rounded_sum(Val a, Val b, Rounding rounding) {
  const Val sum = a + b;
  if (rounding == Rounding::nearest) return sum;
  // Knuth's two-sum gives what the rounding lost; it is NaN if the sum is not finite.
  const Val b_part = sum - a, error = (a - (sum - b_part)) + (b - b_part);
  const Val bits = sum.as_integer(), above = less(sum.like(0), error),
            below = less(error, sum.like(0));
  const Val outward = is_negative(error) ^ ~is_negative(sum), inexact = above | below;
  const Val moves = rounding == Rounding::up ? above
                    : rounding == Rounding::down
                        ? below
                        : inexact & (rounding == Rounding::zero ? ~outward : ~bits.resize(1));
  return select(moves, select(outward, bits + 1, bits - 1), bits).as_float();
}

Val flush(Val value, Format format) {
  const Val sign_only = (value.as_integer() & ~(value.as_integer().like(-1) >> 1)).as_float();
  return select(less(magnitude(value), value.like_real(format.smallest_normal())), sign_only,
                value);
}

Val rectify(Val value) { return select(is_negative(value) & ~is_nan(value), value.like(0), value); }

Val saturate_unit(Val value) { return minimum(maximum(value, value.like(0)), value.like(1)); }

}  // namespace gpulib::cpu::simt
