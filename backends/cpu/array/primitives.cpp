#include "backends/cpu/array/primitives.hpp"

#include <cmath>
#include <numbers>

namespace gpulib::cpu {
namespace {

namespace intrinsic = llvm::Intrinsic;

int bit_width(DType type) { return type == GPULIB_BOOL ? 1 : 8 * size_of(type); }

Val emit_integer_power(Val base, Val exponent) {
  Builder& builder = base.builder();
  llvm::BasicBlock *before = builder.GetInsertBlock(), *loop = builder.block(),
                   *done = builder.block();
  builder.CreateBr(loop);
  builder.SetInsertPoint(loop);
  const auto carried = [&](Val initial) {
    llvm::PHINode* phi = builder.CreatePHI(initial.type(), 2);
    phi->addIncoming(initial, before);
    return phi;
  };
  llvm::PHINode *power = carried(base.like(1)), *square = carried(base), *rest = carried(exponent);
  const Val next =
      select(base.wrap(rest).resize(1), base.wrap(power) * base.wrap(square), base.wrap(power));
  const Val remaining = base.wrap(rest) >> 1;
  power->addIncoming(next, loop);
  square->addIncoming(base.wrap(square) * base.wrap(square), loop);
  rest->addIncoming(remaining, loop);
  builder.CreateCondBr(any(not_equal(remaining, 0)), loop, done);
  builder.SetInsertPoint(done);
  return next;
}

/// SLEEF's error bounds, in ulp: 3.5 only where that is no looser than CUDA's or NumPy's own.
std::string_view accuracy(uint64_t function, int bits) {
  switch (function) {
    case GPULIB_MATH_fmod: return "";
    case GPULIB_MATH_hypot: return "u05";
    case GPULIB_MATH_erfc: return "u15";
    case GPULIB_MATH_sin:
    case GPULIB_MATH_cos:
    case GPULIB_MATH_tan:
    case GPULIB_MATH_asin:
    case GPULIB_MATH_acos:
    case GPULIB_MATH_atan:
    case GPULIB_MATH_atan2:
    case GPULIB_MATH_tanh:
    case GPULIB_MATH_log: return bits == 32 ? "u35" : "u10";
    default: return "u10";
  }
}

/// The lanes in which SLEEF may overflow early or give up; null if there are none.
Val outside_sleef_domain(uint64_t function, const Vals& arguments, Val result) {
  const Val x = arguments[0];
  const auto beyond = [&](Val value, double single, double wide) {
    return less(x.like_real(x.bits() == 32 ? single : wide), magnitude(value));
  };
  switch (function) {
    case GPULIB_MATH_sinh:
    case GPULIB_MATH_cosh: return beyond(x, 88, 709);
    case GPULIB_MATH_asinh:
    case GPULIB_MATH_acosh: return beyond(x, 1e19, 1e154);
    case GPULIB_MATH_pow: return beyond(result, 1e38, 1e308);
    case GPULIB_MATH_log1p: return beyond(x, 1e37, 1e306);
    case GPULIB_MATH_lgamma: return beyond(x, 1e36, 1e305) | less(x, x.like(0));
    case GPULIB_MATH_fmod: return beyond(x / arguments[1], 1e37, 1e299) | beyond(x, 1e37, 1e299);
    default: return {};
  }
}

Val call_sleef(uint64_t function, const Vals& arguments) {
  const Val x = arguments[0];
  Builder& builder = x.builder();
  const std::string_view name = math_functions[function].name;
  const Val result = builder.sleef(name, accuracy(function, x.bits()), arguments);
  const Val outside = outside_sleef_domain(function, arguments, result);
  if (!outside) return result;
  const Val mended = builder.variable(x.type());
  builder.store(result, mended);
  builder.for_each_bit(outside.to_mask(), [&](Val lane) {
    Vals scalars;
    for (const Val argument : arguments) scalars.push_back(argument.lane(lane));
    const Val exact = builder.call_pure(text("{}{}", name, x.bits() == 32 ? "f" : ""), scalars);
    builder.store(x.wrap(builder.CreateInsertElement(builder.load(x.type(), mended), exact,
                                                     static_cast<llvm::Value*>(lane))),
                  mended);
  });
  return builder.load(x.type(), mended);
}

/// Frozen, or LLVM would join it with the test for NaN, and lose x86's own instruction for it.
Val unless_nan(Val a, Val extreme) {
  return select(is_nan(a), a, a.wrap(a.builder().CreateFreeze(extreme)));
}

/// The sum of coefficient(k) * x^k for k below `terms`.
Val polynomial(Val x, int terms, const std::function<double(int)>& coefficient) {
  // Estrin's scheme, which waits for fewer results than Horner's.
  Vals sums;
  for (int k = 0; k < terms; ++k) sums.push_back(x.like_real(coefficient(k)));
  for (Val power = x; sums.size() > 1; power = power * power) {
    Vals pairs;
    for (size_t k = 0; k < sums.size(); k += 2)
      pairs.push_back(k + 1 < sums.size() ? multiply_add(sums[k + 1], power, sums[k]) : sums[k]);
    sums = pairs;
  }
  return sums[0];
}

/// In double precision a short series is enough for a float, and is several times faster than
/// SLEEF. `general` serves the lanes whose base is not positive and normal, or whose result is not.
Val emit_float_power(Val base, Val exponent, const std::function<Val()>& general) {
  using std::numbers::ln2;
  constexpr int32_t root_of_half = 0x3F3504F3, least_normal = 0x800000, infinity = 0x7F800000;
  constexpr double rounder = 0x1.8p52;
  const Val bits = base.as_integer(), twos = shift_right(bits - root_of_half, bits.like(23), true);
  const Val near_one = (bits - (twos << 23)).as_float().to_float(64), one = near_one.like_real(1);
  const Val ratio = (near_one - one) / (near_one + one);
  const Val logarithm =
      multiply_add(ratio, polynomial(ratio * ratio, 7, [](int k) { return 2 / ln2 / (2 * k + 1); }),
                   twos.to_float(64));
  const Val power = exponent.to_float(64) * logarithm, rounded = power + power.like_real(rounder);
  const Val fraction = polynomial(power - (rounded - power.like_real(rounder)), 9,
                                  [](int k) { return std::pow(ln2, k) / std::tgamma(k + 1); });
  const Val result = (fraction.as_integer() + (rounded.as_integer() << 52)).as_float().to_float(32);
  const Val is_plain = less(bits - least_normal, bits.like(infinity - least_normal)) &
                       less(magnitude(power.to_float(32)), base.like_real(126));
  return base.builder().either(
      all(is_plain), [&] { return Vals{result}; },
      [&] { return Vals{select(is_plain, result, general())}; })[0];
}

Val emit_math(uint64_t function, const Vals& arguments) {
  const Val x = arguments[0];
  if (function <= GPULIB_MATH_rint) {
    return x.call(std::array{intrinsic::sqrt, intrinsic::floor, intrinsic::ceil, intrinsic::trunc,
                             intrinsic::rint}[function]);
  }
  if (function == GPULIB_MATH_hypot && x.bits() == 32) {
    const Val a = x.to_float(64), b = arguments[1].to_float(64), infinity = x.like_real(INFINITY);
    return select(equal(magnitude(x), infinity) | equal(magnitude(arguments[1]), infinity),
                  infinity, (a * a + b * b).call(intrinsic::sqrt).to_float(32));
  }
  const auto general = [&] { return call_sleef(function, arguments); };
  return function == GPULIB_MATH_pow && x.bits() == 32 ? emit_float_power(x, arguments[1], general)
                                                       : general();
}

}  // namespace

Val emit_cast(Val value, DType from, DType to) {
  if (to == GPULIB_BOOL) return not_equal(value, 0);
  if (is_floating(to)) return value.to_float(bit_width(to), is_signed(from));
  return is_floating(from) ? value.to_integer(bit_width(to), is_signed(to))
                           : value.resize(bit_width(to), is_signed(from));
}

Val multiply_add(Val a, Val b, Val c) {
  return target_isa() == Isa::sse2 ? a * b + c : a.call(intrinsic::fma, {b, c});
}

llvm::Type* value_type(Builder& builder, DType type) {
  return is_floating(type) ? builder.float_type(bit_width(type))
                           : builder.getIntNTy(bit_width(type));
}

Val from_bits(Val bits, DType type) {
  const Val sized = bits.resize(bit_width(type));
  return is_floating(type) ? sized.as_float() : sized;
}

bool calls_library(const gpulib_instruction& instruction) {
  return instruction.op == GPULIB_OP_MATH && instruction.slot > GPULIB_MATH_rint;
}

Val emit_binary(int op, DType type, Val a, Val b) {
  const bool sign = is_signed(type), floating = is_floating(type);
  switch (op) {
    case GPULIB_OP_ADD: return a + b;
    case GPULIB_OP_SUB: return a - b;
    case GPULIB_OP_MUL: return a * b;
    case GPULIB_OP_DIV: return floating ? a / b : select(equal(b, 0), b, divide(a, b, sign, false));
    case GPULIB_OP_REM: return divide(a, b, sign, true);
    case GPULIB_OP_POWI: return emit_integer_power(a, b);
    case GPULIB_OP_MIN: return floating ? unless_nan(a, minimum(a, b)) : minimum(a, b, sign);
    case GPULIB_OP_MAX: return floating ? unless_nan(a, maximum(a, b)) : maximum(a, b, sign);
    case GPULIB_OP_AND: return a & b;
    case GPULIB_OP_OR: return a | b;
    case GPULIB_OP_XOR: return a ^ b;
    case GPULIB_OP_SHL: return a << b;
    case GPULIB_OP_SHR: return shift_right(a, b, sign);
    case GPULIB_OP_EQ: return equal(a, b);
    case GPULIB_OP_LT: return less(a, b, sign);
    case GPULIB_OP_LE: return less_equal(a, b, sign);
    default: fail(GPULIB_ERROR_INTERNAL, "unknown primitive {}", op);
  }
}

Val emit_primitive(const gpulib_instruction& instruction, DType type, const Vals& arguments) {
  const Val a = arguments[0];
  switch (instruction.op) {
    case GPULIB_OP_CAST: return emit_cast(a, type, instruction.type);
    case GPULIB_OP_BITCAST: return from_bits(a, instruction.type);
    case GPULIB_OP_SELECT: return select(a, arguments[1], arguments[2]);
    case GPULIB_OP_NEG: return -a;
    case GPULIB_OP_ABS: return is_unsigned(type) ? a : magnitude(a);
    case GPULIB_OP_NOT: return ~a;
    case GPULIB_OP_MATH: return emit_math(instruction.slot, arguments);
    default: return emit_binary(instruction.op, type, a, arguments[1]);
  }
}

}  // namespace gpulib::cpu
