// Builders for arithmetic, rounding, comparisons and logic.
#include "core/ops/builders.hpp"

namespace gpulib::build {
namespace {

bool is_bool(const Value& x) { return x.type() == GPULIB_BOOL; }
bool is_whole(const Value& x) { return !is_inexact(x.type()); }

Value round_parts(const Value& x, Expr (*rounding)(const Expr&)) {
  return is_whole(x) ? x : x.each_part(rounding);
}

Expr either_part(const Value& x, Expr (*test)(const Expr&)) {
  return x.im ? test(x.re) | test(x.im) : test(x.re);
}

/// Smith's method, which avoids the overflow of squaring the divisor.
Value complex_quotient(const Value& x, const Value& y) {
  const Expr upright = gpulib::abs(y.re) >= gpulib::abs(y.im);
  const Expr large = select(upright, y.re, y.im), small = select(upright, y.im, y.re);
  const Expr a = select(upright, x.re, x.im), b = select(upright, x.im, x.re);
  const Expr ratio = select(equal(large, 0), small, small / large);
  const Expr scale = large + small * ratio;
  const Expr imaginary = (b - a * ratio) / scale;
  return {(a + b * ratio) / scale, select(upright, imaginary, -imaginary)};
}

/// Whether a truncated division's remainder has the wrong sign for a floored one.
Expr needs_flooring(const Expr& remainder, const Expr& divisor) {
  return unequal(remainder, 0) & ((remainder < 0) ^ (divisor < 0));
}

/// Counts outside the type's width shift every bit out.
Expr is_shift_in_range(const Expr& count) {
  return count.cast(integer_type(size_of(count.type()), false)) < 8 * size_of(count.type());
}

}  // namespace

Value negative(const Value& x) {
  return x.each_part([](const Expr& part) { return -part; });
}
Value positive(const Value& x) { return x; }
Value square(const Value& x) { return mult(x, x); }
Value reciprocal(const Value& x) { return div(Value(x.re.like(1)).cast(x.type()), x); }
Value conj(const Value& x) { return x.im ? Value(x.re, -x.im) : x; }
Value real(const Value& x) { return x.re; }
Value imaginary(const Value& x) { return x.im ? x.im : x.re.like(0); }
Value make_complex(const Value& x, const Value& y) { return {x.re, y.re}; }

Value abs(const Value& x) {
  if (x.im) return gpulib::hypot(x.re, x.im);
  return is_bool(x) || is_unsigned(x.type()) ? x.re : gpulib::abs(x.re);
}

Value sign(const Value& x) {
  if (!x.im) return select(x.re > 0, x.re.like(1), select(x.re < 0, x.re.like(-1), x.re + 0));
  const Expr length = abs(x).re;
  return x.each_part(
      [&](const Expr& part) { return select(equal(length, 0), length, part / length); });
}

Value floor(const Value& x) { return round_parts(x, gpulib::floor); }
Value ceil(const Value& x) { return round_parts(x, gpulib::ceil); }
Value trunc(const Value& x) { return round_parts(x, gpulib::trunc); }
Value rint(const Value& x) { return round_parts(x, gpulib::rint); }

Value round(const Value& x) {
  return round_parts(x, [](const Expr& part) {
    const Expr whole = gpulib::trunc(part);
    return select(gpulib::abs(part - whole) >= 0.5, whole + gpulib::copysign(part.like(1), part),
                  whole);
  });
}

Value is_nan(const Value& x) { return either_part(x, gpulib::is_nan); }
Value is_inf(const Value& x) { return either_part(x, gpulib::is_inf); }
Value is_finite(const Value& x) {
  return ~either_part(x, [](const Expr& part) { return ~gpulib::is_finite(part); });
}
Value sign_bit(const Value& x) { return gpulib::sign_bit(x.re); }

Value add(const Value& x, const Value& y) {
  return is_bool(x) ? Value(x.re | y.re) : Value(x.re + y.re, x.im ? x.im + y.im : Expr());
}
Value sub(const Value& x, const Value& y) { return {x.re - y.re, x.im ? x.im - y.im : Expr()}; }

Value mult(const Value& x, const Value& y) {
  if (x.im) return {x.re * y.re - x.im * y.im, x.re * y.im + x.im * y.re};
  return is_bool(x) ? x.re & y.re : x.re * y.re;
}

Value div(const Value& x, const Value& y) { return x.im ? complex_quotient(x, y) : x.re / y.re; }
Value trunc_div(const Value& x, const Value& y) { return trunc(Value(x.re / y.re)); }
Value mod(const Value& x, const Value& y) { return is_whole(x) ? x.re % y.re : fmod(x.re, y.re); }

Value remainder(const Value& x, const Value& y) {
  const Expr truncated = mod(x, y).re;
  const Expr floored = select(needs_flooring(truncated, y.re), truncated + y.re, truncated);
  return is_whole(x) ? floored : gpulib::copysign(floored, y.re);
}

Value floor_div(const Value& x, const Value& y) {
  const Expr truncated = mod(x, y).re, quotient = x.re / y.re;
  const Expr borrow = needs_flooring(truncated, y.re).cast(x.type());
  if (is_whole(x)) return quotient - borrow;
  // Flooring the rounded quotient would disagree with the remainder: 1 // 0.1 is 9.
  const Expr exact = gpulib::copysign(gpulib::rint((x.re - truncated) / y.re - borrow), quotient);
  return select(gpulib::is_finite(quotient) & gpulib::is_finite(y.re), exact, quotient);
}

Value copysign(const Value& x, const Value& y) { return gpulib::copysign(x.re, y.re); }

Value nextafter(const Value& x, const Value& y) {
  const Expr from = select(equal(x.re, 0), gpulib::copysign(x.re, y.re), x.re);
  const Expr bits = from.bitcast(integer_type(size_of(x.type()), true));
  const Expr outward = (from < y.re) ^ gpulib::sign_bit(from);
  const Expr next = select(outward, bits + 1, bits - 1).bitcast(x.type());
  return select((x.re < y.re) | (x.re > y.re), next, select(equal(x.re, y.re), y.re, x.re + y.re));
}

Value minimum(const Value& x, const Value& y) { return is_bool(x) ? x.re & y.re : min(x.re, y.re); }
Value maximum(const Value& x, const Value& y) { return is_bool(x) ? x.re | y.re : max(x.re, y.re); }
Value fmin(const Value& x, const Value& y) { return select(lt(x, y).re | is_nan(y).re, x, y); }
Value fmax(const Value& x, const Value& y) { return select(gt(x, y).re | is_nan(y).re, x, y); }

Value eq(const Value& x, const Value& y) {
  return x.im ? equal(x.re, y.re) & equal(x.im, y.im) : equal(x.re, y.re);
}
Value neq(const Value& x, const Value& y) { return ~eq(x, y).re; }
Value lt(const Value& x, const Value& y) { return x.re < y.re; }
Value lteq(const Value& x, const Value& y) { return x.re <= y.re; }
Value gt(const Value& x, const Value& y) { return x.re > y.re; }
Value gteq(const Value& x, const Value& y) { return x.re >= y.re; }

Value bitwise_not(const Value& x) { return ~x.re; }
Value bitwise_and(const Value& x, const Value& y) { return x.re & y.re; }
Value bitwise_or(const Value& x, const Value& y) { return x.re | y.re; }
Value bitwise_xor(const Value& x, const Value& y) { return x.re ^ y.re; }
Value logical_not(const Value& x) { return bitwise_not(x); }
Value logical_and(const Value& x, const Value& y) { return bitwise_and(x, y); }
Value logical_or(const Value& x, const Value& y) { return bitwise_or(x, y); }
Value logical_xor(const Value& x, const Value& y) { return bitwise_xor(x, y); }

Value left_shift(const Value& x, const Value& y) {
  return select(is_shift_in_range(y.re), x.re << (y.re & (8 * size_of(y.type()) - 1)),
                x.re.like(0));
}

Value right_shift(const Value& x, const Value& y) {
  const int top = 8 * size_of(y.type()) - 1;
  return select(is_shift_in_range(y.re), x.re >> (y.re & top), x.re >> top >> 1);
}

}  // namespace gpulib::build
