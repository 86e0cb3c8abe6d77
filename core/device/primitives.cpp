#include "core/device/primitives.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

namespace gpulib {
namespace {

template <typename To, typename From>
To convert(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> &&
                !std::is_same_v<To, bool>) {
    using Limits = std::numeric_limits<To>;
    if (std::isnan(value)) return 0;
    if (value <= static_cast<From>(Limits::min())) return Limits::min();
    if (value >= static_cast<From>(Limits::max())) return Limits::max();
  }
  return static_cast<To>(value);
}

template <typename T>
T compute_math(uint64_t function, T a, T b) {
  switch (function) {
#define ARGUMENTS_1 a
#define ARGUMENTS_2 a, b
#define CALL(name, arguments) \
  case GPULIB_MATH_##name: return std::name(ARGUMENTS_##arguments);
    GPULIB_MATH_FUNCTIONS(CALL)
    default: fail(GPULIB_ERROR_INTERNAL, "unknown maths function {}", function);
  }
}

template <typename T>
T compute_floating(int op, uint64_t slot, T a, T b) {
  switch (op) {
    case GPULIB_OP_NEG: return -a;
    case GPULIB_OP_ABS: return std::fabs(a);
    case GPULIB_OP_ADD: return a + b;
    case GPULIB_OP_SUB: return a - b;
    case GPULIB_OP_MUL: return a * b;
    case GPULIB_OP_DIV: return a / b;
    case GPULIB_OP_MIN: return a < b || std::isnan(a) ? a : b;
    case GPULIB_OP_MAX: return a > b || std::isnan(a) ? a : b;
    case GPULIB_OP_MATH: return compute_math(slot, a, b);
    default: fail(GPULIB_ERROR_INTERNAL, "primitive {} is not defined on floating types", op);
  }
}

uint64_t wrapping_power(uint64_t base, uint64_t exponent) {
  uint64_t power = 1;
  for (; exponent != 0; exponent >>= 1, base *= base) {
    if (exponent & 1) power *= base;
  }
  return power;
}

/// Works in 64 unsigned bits, where overflow is defined; the caller truncates.
template <typename T>
uint64_t compute_integer(int op, T a, T b) {
  const auto x = static_cast<uint64_t>(+a), y = static_cast<uint64_t>(+b);
  const bool by_minus_one = std::is_signed_v<T> && y == ~0ULL;
  switch (op) {
    case GPULIB_OP_NEG: return -x;
    case GPULIB_OP_ABS: return a < T{} ? -x : x;
    case GPULIB_OP_NOT: return std::is_same_v<T, bool> ? x ^ 1 : ~x;
    case GPULIB_OP_ADD: return x + y;
    case GPULIB_OP_SUB: return x - y;
    case GPULIB_OP_MUL: return x * y;
    case GPULIB_OP_DIV: return y == 0 ? 0 : by_minus_one ? -x : a / b;
    case GPULIB_OP_REM: return y == 0 || by_minus_one ? 0 : a % b;
    case GPULIB_OP_POWI: return wrapping_power(x, y);
    case GPULIB_OP_MIN: return a < b ? x : y;
    case GPULIB_OP_MAX: return a > b ? x : y;
    case GPULIB_OP_AND: return x & y;
    case GPULIB_OP_OR: return x | y;
    case GPULIB_OP_XOR: return x ^ y;
    case GPULIB_OP_SHL: return x << y;
    case GPULIB_OP_SHR: return a >> y;
    default: fail(GPULIB_ERROR_INTERNAL, "primitive {} is not defined on integers", op);
  }
}

}  // namespace

Bits cast_bits(Bits value, DType from, DType to) {
  return visit_real(from, [&]<typename From>(From) {
    return visit_real(
        to, [&]<typename To>(To) { return to_bits(convert<To>(from_bits<From>(value))); });
  });
}

Bits compute_primitive(int op, uint64_t slot, DType type, Bits a, Bits b) {
  return visit_real(type, [&]<typename T>(T) -> Bits {
    const T x = from_bits<T>(a), y = from_bits<T>(b);
    if (op == GPULIB_OP_EQ) return x == y;
    if (op == GPULIB_OP_LT) return x < y;
    if (op == GPULIB_OP_LE) return x <= y;
    if constexpr (std::is_floating_point_v<T>) {
      return to_bits(compute_floating(op, slot, x, y));
    } else {
      return to_bits(static_cast<T>(compute_integer(op, x, y)));
    }
  });
}

Bits identity_bits(int combine, DType type) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const double start = combine == GPULIB_OP_ADD   ? 0
                       : combine == GPULIB_OP_MUL ? 1
                       : combine == GPULIB_OP_MIN ? infinity
                                                  : -infinity;
  return cast_bits(to_bits(start), GPULIB_FLOAT64, type);
}

bool has_gather(const gpulib_program& program) {
  return std::ranges::count(instructions_of(program), GPULIB_OP_GATHER, &gpulib_instruction::op) >
         0;
}

std::string describe(const gpulib_program& program) {
  constexpr std::array<std::string_view, GPULIB_OP_MATH> names = {
      "",    "",    "index", "load", "gather", "cast", "bitcast", "select", "neg",
      "abs", "not", "add",   "sub",  "mul",    "div",  "rem",     "powi",   "min",
      "max", "and", "or",    "xor",  "shl",    "shr",  "eq",      "lt",     "le"};
  std::vector<std::string_view> used, outputs;
  for (const gpulib_instruction& step : instructions_of(program)) {
    if (step.op > GPULIB_OP_SCALAR)
      used.push_back(step.op == GPULIB_OP_MATH ? math_functions[step.slot].name : names[step.op]);
  }
  std::vector<std::string> counted;
  for (auto name = used.begin(); name != used.end(); ++name) {
    const auto count = std::ranges::count(used, *name);
    if (std::ranges::find(used, *name) == name)
      counted.push_back(count == 1 ? std::string(*name) : text("{} {}", count, *name));
  }
  for (const gpulib_output& output : outputs_of(program))
    outputs.push_back(std::array{"store", "reduce", "scatter"}[output.kind]);
  return text("{} -> {}", counted.empty() ? "a number" : join(counted), join(outputs));
}

Role role_of(const gpulib_program& program, int operand) {
  for (const gpulib_output& output : outputs_of(program)) {
    if (output.operand == operand) {
      return std::array{Role::stored, Role::reduced, Role::scattered}[output.kind];
    }
  }
  for (const gpulib_instruction& instruction : instructions_of(program)) {
    if (std::cmp_not_equal(instruction.slot, operand)) continue;
    if (instruction.op == GPULIB_OP_INDEX) return Role::index;
    if (instruction.op == GPULIB_OP_GATHER) return Role::gathered;
  }
  return Role::loaded;
}

}  // namespace gpulib
