// Builders for the maths library. The complex square root and inverse functions follow Kahan's
// "Branch cuts for complex elementary functions", which keeps the sign of zero meaningful.
#include <cmath>
#include <limits>
#include <numbers>

#include "core/ops/builders.hpp"

namespace gpulib::build {
namespace {

namespace real_math = gpulib;
using std::numbers::ln10;
using std::numbers::ln2;
using std::numbers::pi;
constexpr double infinity = std::numeric_limits<double>::infinity();

bool is_single(const Value& z) { return z.re.type() == GPULIB_FLOAT32; }

Value times_i(const Value& z) { return {-z.im, z.re}; }
Value over_i(const Value& z) { return {z.im, -z.re}; }
Value divided(const Value& z, double divisor) {
  return z.each_part([&](const Expr& part) { return part / divisor; });
}
Expr largest_part(const Value& z) { return fmax(real_math::abs(z.re), real_math::abs(z.im)).re; }

/// (re * cos(z.im), im * sin(z.im)), where re and im are functions of z.re. As in C, a zero or an
/// infinity that is exact, and no mere underflow or overflow, outweighs a factor that is NaN.
Value rotate(const Value& z, const Expr& re, const Expr& im) {
  const Expr angle = z.im, unknown_angle = ~real_math::is_finite(angle),
             infinite = real_math::is_inf(z.re);
  const auto is_exact_zero = [&](const Expr& factor) {
    return equal(factor, 0) & (infinite | equal(z.re, 0));
  };
  const Expr real =
      select(unknown_angle & (infinite | is_exact_zero(re)), re, re * real_math::cos(angle));
  const Expr imaginary = select(unknown_angle & is_exact_zero(im), im, im * real_math::sin(angle));
  const Expr flips = real_math::sign_bit(im) & ~real_math::is_nan(im);
  return {real, select(equal(angle, 0), select(flips, -angle, angle), imaginary)};
}

Value complex_sqrt(const Value& z) {
  // Scaling by an even power of two keeps the sum below from overflowing or going subnormal.
  const Expr size = largest_part(z);
  const Expr root_scale = select(size > 1, size.like(0.5), size.like(0x1p30));
  const Expr scale = root_scale * root_scale;
  const Expr x = z.re * scale, y = z.im * scale;
  const Expr large =
      real_math::sqrt((real_math::abs(x) + real_math::hypot(x, y)) * 0.5) / root_scale;
  const Expr quotient = select(equal(large, 0), large, real_math::abs(z.im) / (large + large));
  const Expr small = select(real_math::is_inf(z.im), large, quotient);
  const Expr left = z.re < 0;
  return {select(left, small, large), real_math::copysign(select(left, large, small), z.im)};
}

Value complex_log(const Value& z) {
  const Expr large = max(real_math::abs(z.re), real_math::abs(z.im));
  const Expr small = min(real_math::abs(z.re), real_math::abs(z.im));
  const Expr near_one = real_math::log1p((large - 1) * (large + 1) + small * small) * 0.5;
  const Expr huge = large > 0x1p100;
  const Expr shrink = select(huge, large.like(0.5), large.like(1));
  const Expr general = real_math::log(real_math::hypot(z.re * shrink, z.im * shrink)) +
                       select(huge, large.like(ln2), large.like(0));
  return {select((large > 0.5) & (large < 2), near_one, general), real_math::atan2(z.im, z.re)};
}

/// Where the inverse functions are indistinguishable from log(2z), or z is infinite.
Expr is_far(const Value& z) { return largest_part(z) > (is_single(z) ? 0x1p14 : 0x1p28); }
Expr log_of_twice(const Value& z) { return complex_log(z).re + ln2; }

Value complex_acos(const Value& z) {
  const Value minus = complex_sqrt({1 - z.re, -z.im}), plus = complex_sqrt({1 + z.re, z.im});
  const Value near(2 * real_math::atan2(minus.re, plus.re),
                   real_math::asinh(plus.re * minus.im - plus.im * minus.re));
  const Value far(real_math::atan2(real_math::abs(z.im), z.re),
                  real_math::copysign(log_of_twice(z), -z.im));
  const Value result = select(is_far(z), far, near);
  return {select(equal(z.re, 0), z.re.like(pi / 2), result.re), result.im};
}

Value complex_asin(const Value& z) {
  const Value minus = complex_sqrt({1 - z.re, -z.im}), plus = complex_sqrt({1 + z.re, z.im});
  const Expr near = real_math::atan2(z.re, minus.re * plus.re - minus.im * plus.im);
  const Expr angle = select(is_far(z), real_math::atan2(z.re, real_math::abs(z.im)), near);
  const Expr growth =
      select(is_far(z), log_of_twice(z), real_math::asinh(minus.re * plus.im - minus.im * plus.re));
  return {select(equal(z.re, 0), z.re, angle), real_math::copysign(growth, z.im)};
}

Value complex_atanh(const Value& z) {
  const Expr x = real_math::abs(z.re), gap = 1 - x, distance = real_math::hypot(gap, z.im);
  const Expr ratio = 4 * (x / distance) / distance;
  const Expr growth = select(real_math::is_inf(ratio), (ln2 - real_math::log(distance)) * 0.5,
                             real_math::log1p(ratio) * 0.25);
  const Expr angle = real_math::atan2(2 * z.im, gap * (1 + x) - z.im * z.im) * 0.5;
  const Expr vanishes = real_math::is_inf(distance) | equal(x, 0);
  const Expr far_angle =
      select(real_math::is_nan(z.im), z.im, real_math::copysign(x.like(pi / 2), z.im));
  const Expr very_far = largest_part(z) > 0x1p60;
  return {real_math::copysign(select(vanishes, x.like(0), growth), z.re),
          select(very_far, far_angle, angle)};
}

Value complex_tanh(const Value& z) {
  const Expr tangent = real_math::tan(z.im), secant_squared = 1 + tangent * tangent;
  const Expr s = real_math::sinh(z.re), denominator = 1 + secant_squared * s * s;
  const Value near(secant_squared * real_math::sqrt(1 + s * s) * s / denominator,
                   tangent / denominator);
  const Expr decay = real_math::exp(-2 * real_math::abs(z.re));
  const Expr infinite = real_math::is_inf(z.re);
  const Value far(
      real_math::copysign(s.like(1), z.re),
      select(infinite, real_math::copysign(decay, z.im), 4 * tangent / secant_squared * decay));
  const Value result = select(
      infinite | ((real_math::abs(z.re) > (is_single(z) ? 10 : 22)) & real_math::is_finite(z.im)),
      far, near);
  return {select(equal(z.re, 0), z.re, result.re), select(equal(z.im, 0), z.im, result.im)};
}

Value integer_power(const Expr& base, const Expr& exponent) {
  if (is_unsigned(base.type())) return primitive(GPULIB_OP_POWI, base, exponent);
  // A negative power truncates to 0 unless the base is 1 or -1, where only its parity matters.
  const Expr negative = exponent < 0;
  const Expr power = primitive(GPULIB_OP_POWI, base, select(negative, exponent & 1, exponent));
  return select(negative & unequal(real_math::abs(base), 1), base.like(0), power);
}

}  // namespace

Value cbrt(const Value& x) { return real_math::cbrt(x.re); }
Value erf(const Value& x) { return real_math::erf(x.re); }
Value erfc(const Value& x) { return real_math::erfc(x.re); }
Value lgamma(const Value& x) { return real_math::lgamma(x.re); }
Value tgamma(const Value& x) { return real_math::tgamma(x.re); }
Value atan2(const Value& x, const Value& y) { return real_math::atan2(x.re, y.re); }
Value hypot(const Value& x, const Value& y) { return real_math::hypot(x.re, y.re); }

Value sqrt(const Value& x) { return x.im ? complex_sqrt(x) : real_math::sqrt(x.re); }
Value log(const Value& x) { return x.im ? complex_log(x) : real_math::log(x.re); }
Value log2(const Value& x) { return x.im ? divided(log(x), ln2) : real_math::log2(x.re); }
Value log10(const Value& x) { return x.im ? divided(log(x), ln10) : real_math::log10(x.re); }

Value exp(const Value& x) {
  if (!x.im) return real_math::exp(x.re);
  // A magnitude that overflows can have parts that do not, so a large one is applied in two halves.
  const Expr large = x.re > (is_single(x) ? 80 : 700);
  const Expr magnitude = real_math::exp(select(large, x.re * 0.5, x.re));
  return rotate(x, magnitude, magnitude).each_part([&](const Expr& part) {
    return select(large & unequal(part, 0), part * magnitude, part);
  });
}

Value expm1(const Value& x) {
  if (!x.im) return real_math::expm1(x.re);
  const Value power = exp(x);
  const Expr half_sine = real_math::sin(x.im * 0.5);
  const Expr near_zero =
      real_math::expm1(x.re) * real_math::cos(x.im) - 2 * half_sine * half_sine + 0.0;
  return {select(real_math::abs(x.re) < 1, near_zero, power.re - 1), power.im};
}

Value log1p(const Value& x) {
  if (!x.im) return real_math::log1p(x.re);
  const Value general = log({x.re + 1, x.im});
  const Expr near_zero = real_math::log1p(x.re * (x.re + 2) + x.im * x.im) * 0.5;
  return {select(largest_part(x) < 0.5, near_zero, general.re), general.im};
}

Value sinh(const Value& x) {
  return x.im ? rotate(x, real_math::sinh(x.re), real_math::cosh(x.re)) : real_math::sinh(x.re);
}
Value cosh(const Value& x) {
  return x.im ? rotate(x, real_math::cosh(x.re), real_math::sinh(x.re)) : real_math::cosh(x.re);
}
Value tanh(const Value& x) { return x.im ? complex_tanh(x) : real_math::tanh(x.re); }
Value sin(const Value& x) { return x.im ? over_i(sinh(times_i(x))) : real_math::sin(x.re); }
Value cos(const Value& x) { return x.im ? cosh(times_i(x)) : real_math::cos(x.re); }
Value tan(const Value& x) { return x.im ? over_i(tanh(times_i(x))) : real_math::tan(x.re); }

Value asin(const Value& x) { return x.im ? complex_asin(x) : real_math::asin(x.re); }
Value acos(const Value& x) { return x.im ? complex_acos(x) : real_math::acos(x.re); }
Value atanh(const Value& x) { return x.im ? complex_atanh(x) : real_math::atanh(x.re); }
Value asinh(const Value& x) { return x.im ? over_i(asin(times_i(x))) : real_math::asinh(x.re); }
Value atan(const Value& x) { return x.im ? over_i(atanh(times_i(x))) : real_math::atan(x.re); }

Value acosh(const Value& x) {
  if (!x.im) return real_math::acosh(x.re);
  const Value angle = acos(x);
  return {real_math::abs(angle.im), real_math::copysign(angle.re, x.im)};
}

Value logaddexp(const Value& x, const Value& y) {
  const Expr sum = max(x.re, y.re) + real_math::log1p(real_math::exp(-real_math::abs(x.re - y.re)));
  return select(equal(x.re, y.re), x.re + ln2, sum);
}

Value pow(const Value& x, const Value& y) {
  if (is_integer(x.type())) return integer_power(x.re, y.re);
  if (!x.im) return real_math::pow(x.re, y.re);
  const Value zero(x.re.like(0), x.re.like(0)), one(x.re.like(1), zero.im);
  const Value general = select(eq(x, zero).re & (y.re > 0), zero, exp(mult(y, log(x))));
  return select(eq(y, zero).re, one, general);
}

std::optional<Value> known_power(const Value& x, const Scalar& exponent) {
  if (exponent.imaginary() != 0) return std::nullopt;
  const double power = exponent.real();
  if (power == 0.5 && is_floating(x.type())) {
    return select(equal(x.re, -infinity), -x.re, real_math::sqrt(x.re) + 0.0);
  }
  if (power == -1 && is_inexact(x.type())) return reciprocal(x);
  if (power != 1 && power != 2 && power != 3 && power != 4) return std::nullopt;
  return power == 1   ? x
         : power == 2 ? square(x)
         : power == 3 ? mult(square(x), x)
                      : square(square(x));
}

}  // namespace gpulib::build
