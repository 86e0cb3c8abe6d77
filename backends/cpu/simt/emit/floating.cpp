// Floating-point arithmetic. Narrow types, and float with a directed rounding, are computed in a
// wider type and rounded once.
#include <llvm/IR/IntrinsicsX86.h>

#include <bit>

#include "backends/cpu/simt/emit/compute.hpp"
#include "backends/cpu/simt/emit/rounding.hpp"

namespace gpulib::cpu::simt {
namespace {

namespace intrinsic = llvm::Intrinsic;
constexpr int avx512_floats = 16, current_rounding = 4;

bool uses_avx512(Val value) {
  return target_isa() == Isa::avx512 && value.is_vector() && value.bits() == 32;
}

Val fused(Val a, Val b, Val c) { return a.call(intrinsic::fma, {b, c}); }

constexpr int register_lanes = 8;

/// Newton's method for doubles. From a root and half its reciprocal that are almost right, the last
/// step rounds correctly (Markstein).
Val root_without_divider(Val x) {
  Builder& b = x.builder();
  const auto by_newton = [&] {
    const Val estimate = b.in_pieces(register_lanes, {&x, 1}, [&](const Vals& piece) {
      return b.wrap(b.CreateIntrinsic(intrinsic::x86_avx512_rsqrt14_pd_512, {},
                                      {piece[0], piece[0], b.getInt8(-1)}));
    });
    Val root = x * estimate, half_reciprocal = estimate * x.like_real(0.5);
    const Val error = fused(-root, half_reciprocal, x.like_real(0.5));
    root = fused(root, error, root);
    half_reciprocal = fused(half_reciprocal, error, half_reciprocal);
    const Val next_error = fused(-root, half_reciprocal, x.like_real(0.5));
    root = fused(fused(-root, root, x), half_reciprocal, root);
    half_reciprocal = fused(half_reciprocal, next_error, half_reciprocal);
    return Vals{fused(fused(-root, root, x), half_reciprocal, root)};
  };
  const auto lowest = std::bit_cast<int64_t>(0x1p-900), highest = std::bit_cast<int64_t>(0x1p900);
  Val excess = x.as_integer() - lowest;
  for (int half = x.lanes() / 2; half >= register_lanes; half /= 2)
    excess = maximum(excess.slice(0, half), excess.slice(half, half));
  return b.either(all(less(excess, excess.like(highest - lowest))), by_newton,
                  [&] { return Vals{x.call(intrinsic::sqrt)}; })[0];
}

/// Divisions need the divider too, so it gets none of the roots of doubles, or half if it is fast.
Val square_root(Val x) {
  const int half = x.lanes() / 2;
  if (x.bits() != 64 || half < register_lanes || target_isa() != Isa::avx512)
    return x.call(intrinsic::sqrt);
  if (!has_fast_divider()) return root_without_divider(x);
  return concatenate(std::array{x.slice(0, half).call(intrinsic::sqrt),
                                root_without_divider(x.slice(half, half))});
}

/// Within one unit in the last place.
Val power_of_two(Val x) {
  // Adding this rounds to an integer, and leaves that in the low bits.
  const Val shifter = x.like_real(0x1.8p23);
  const Val limited =
      select(less(x, x.like(-152)), x.like(-152), select(less(x.like(129), x), x.like(129), x));
  const Val shifted = limited + shifter, whole = shifted - shifter, fraction = limited - whole;
  // A Chebyshev fit of (2^f - 1) / f on [-1/2, 1/2].
  Val power;
  for (const double coefficient : {0x1.444004p-13, 0x1.5f0896p-10, 0x1.3b2a1cp-7, 0x1.c6af6cp-5,
                                   0x1.ebfbe0p-3, 0x1.62e430p-1, 1.0}) {
    power = power ? fused(power, fraction, x.like_real(coefficient)) : x.like_real(coefficient);
  }
  Builder& builder = x.builder();
  if (uses_avx512(x)) {
    return builder.in_pieces(avx512_floats, std::array{power, whole}, [&](const Vals& piece) {
      return x.wrap(builder.CreateIntrinsic(intrinsic::x86_avx512_mask_scalef_ps_512, {},
                                            {piece[0], piece[1], piece[0], builder.getInt16(-1),
                                             builder.getInt32(current_rounding)}));
    });
  }
  const Val exponent = shifted.as_integer() - shifter.as_integer(),
            half = shift_right(exponent, exponent.like(1), true);
  return power * ((half + 127) << 23).as_float() * ((exponent - half + 127) << 23).as_float();
}

/// -0 is less than +0, and a NaN loses unless the op says .NaN.
Val extreme(const Op& op, Val a, Val b) {
  const Val sign = (a.as_integer() ^ b.as_integer()).as_float();
  if (op.has("abs")) {
    a = magnitude(a);
    b = magnitude(b);
  }
  const bool least = op.opcode == Opcode::min;
  const Val tie =
      (least ? a.as_integer() | b.as_integer() : a.as_integer() & b.as_integer()).as_float();
  const Val ordered = select(equal(a, b), tie, least ? minimum(a, b) : maximum(a, b));
  const Val result = op.has("NaN") ? select(is_nan(a), a, ordered) : select(is_nan(b), a, ordered);
  return op.has("xorsign") ? select(is_nan(result), result, copy_sign(result, sign)) : result;
}

Val classify(const Op& op, Val a) {
  const Val size = magnitude(a), infinity = a.like_real(std::numeric_limits<double>::infinity());
  const Val subnormal =
      less(size, a.like_real(a.bits() == 32 ? 0x1p-126 : 0x1p-1022)) & not_equal(a, 0);
  if (op.has("finite")) return less(size, infinity);
  if (op.has("infinite")) return equal(size, infinity);
  if (op.has("normal")) return less(size, infinity) & ~subnormal;
  return op.has("subnormal") ? subnormal : op.has("number") ? ~is_nan(a) : is_nan(a);
}

/// The approximate double instructions with .ftz look only at the upper word.
Val coarse(Val x) { return flush((x.as_integer() >> 32 << 32).as_float(), {11, 52}); }

/// In the type of the arguments, rounding to nearest.
Val evaluate(const Op& op, const Vals& x) {
  const Val a = x[0], one = a.like(1);
  const bool is_coarse = op.type == f64 && op.has("approx") && op.has("ftz");
  switch (op.opcode) {
    case Opcode::add: return a + x[1];
    case Opcode::sub: return a - x[1];
    case Opcode::mul: return a * x[1];
    case Opcode::mad:
    case Opcode::fma: return fused(a, x[1], x[2]);
    case Opcode::div:
      return op.has("approx") ? select(less(a.like_real(0x1p126), magnitude(x[1])),
                                       a * copy_sign(a.like(0), x[1]), a / x[1])
                              : a / x[1];
    case Opcode::abs: return magnitude(a);
    case Opcode::neg: return -a;
    case Opcode::min:
    case Opcode::max:
      return x.size() == 3 ? extreme(op, extreme(op, a, x[1]), x[2]) : extreme(op, a, x[1]);
    case Opcode::rcp: return is_coarse ? coarse(one / coarse(a)) : one / a;
    case Opcode::sqrt: return square_root(a);
    case Opcode::rsqrt:
      return is_coarse ? coarse(one / coarse(a).call(intrinsic::sqrt))
                       : one / a.call(intrinsic::sqrt);
    case Opcode::ex2: return power_of_two(a);
    case Opcode::lg2: return a.builder().sleef("log2", "u35", x);
    case Opcode::copysign: return copy_sign(x[1], a);
    default: return a.builder().sleef(op.source->opcode, "u35", x);  // sin, cos and tanh
  }
}

bool is_fused(const Op& op) { return op.opcode == Opcode::fma || op.opcode == Opcode::mad; }

/// As a double that rounds, in any mode, to what the exact result would.
Val evaluate_wide(const Op& op, Vals x, Rounding rounding) {
  for (Val& value : x) value = value.to_float(64);
  if (!is_fused(op) && op.opcode != Opcode::add && op.opcode != Opcode::sub) return evaluate(op, x);
  const Val a = is_fused(op) ? x[0] * x[1] : x[0],
            b = op.opcode == Opcode::sub ? -x.back() : x.back();
  // Opposite terms cancel to -0 when rounding down.
  return rounding == Rounding::down ? -rounded_sum(-a, -b, Rounding::odd)
                                    : rounded_sum(a, b, Rounding::odd);
}

Val directed_single(const Op& op, const Vals& x, Rounding rounding) {
  if (!is_fused(op) || !uses_avx512(x[0]))
    return encode(evaluate_wide(op, x, rounding), single_format, rounding);
  // expf needs this one, so it is worth the instruction's own rounding field.
  const int control = rounding == Rounding::down ? 9 : rounding == Rounding::up ? 10 : 11;
  Builder& builder = x[0].builder();
  return builder.in_pieces(avx512_floats, x, [&](const Vals& piece) {
    return builder.wrap(
        builder.CreateIntrinsic(intrinsic::x86_avx512_vfmadd_ps_512, {},
                                {piece[0], piece[1], piece[2], builder.getInt32(control)}));
  });
}

bool is_narrow(const Op& op) { return op.type != f32 && op.type != f64; }

/// The result, rounded to the op's type and held in a float or a double.
Val rounded(const Op& op, const Vals& x) {
  const Rounding rounding = rounding_of(op);
  if (!is_narrow(op))
    return rounding == Rounding::nearest ? evaluate(op, x) : directed_single(op, x, rounding);
  const bool needs_width =
      is_fused(op) || (op.opcode == Opcode::mul && op.type.kind == Type::Kind::bfloat);
  const Format format = format_of(op.type);
  return decode(
      encode(needs_width ? evaluate_wide(op, x, rounding) : evaluate(op, x), format, rounding),
      format);
}

/// A GPU flushes a product that would be subnormal if it were rounded to full precision, even one
/// that rounds up to a normal number as things are. Twice the product shows which it is.
Val flush_result(const Op& op, Val result, Vals x) {
  const Format format = format_of(op.type);
  if (op.opcode != Opcode::mul && !is_fused(op)) return flush(result, format);
  x[0] = x[0] + x[0];
  if (is_fused(op)) x[2] = x[2] + x[2];
  return select(less(magnitude(rounded(op, x)), result.like_real(2 * format.smallest_normal())),
                copy_sign(result.like(0), result), result);
}

Val compute_element(const Op& op, const Operands& in, int element) {
  const bool flushes = op.has("ftz") && op.type != f64;
  Vals x;
  // 2 to a subnormal power is 1 either way.
  for (size_t i = 0; i < in.size(); ++i)
    x.push_back(float_element(in[i], op.type, element, flushes && op.opcode != Opcode::ex2));
  if (op.opcode == Opcode::testp) return classify(op, x[0]);

  Val result = rounded(op, x);
  if (flushes) result = flush_result(op, result, x);
  if (op.has("sat")) result = saturate_unit(result);
  if (op.has("relu")) result = rectify(result);
  return is_narrow(op) ? encode(result, format_of(op.type), Rounding::nearest) : result;
}

}  // namespace

Val compute_floating(const Op& op, const Operands& in) {
  if (op.type.lanes == 1) return compute_element(op, in, 0);
  return pack({compute_element(op, in, 0), compute_element(op, in, 1)});
}

}  // namespace gpulib::cpu::simt
