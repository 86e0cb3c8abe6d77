#include "backends/cuda/value_source.hpp"

namespace gpulib::cuda {
namespace {

/// Integer arithmetic is done in this type, where overflow is defined.
const char* wrapping_type(DType type) { return size_of(type) == 8 ? "u64" : "unsigned"; }

}  // namespace

const char* type_name(DType type) {
  return std::array{"bool",           "signed char", "short", "int",   "i64",   "unsigned char",
                    "unsigned short", "unsigned",    "u64",   "float", "double"}[type];
}

std::string literal(Bits bits, DType type) {
  if (type == GPULIB_FLOAT32) return text("__uint_as_float({:#x}u)", bits);
  return type == GPULIB_FLOAT64 ? text("__longlong_as_double({:#x}ull)", bits)
                                : text("({}){:#x}ull", type_name(type), bits);
}

std::string cast_value(DType from, DType to, std::string_view value) {
  if (!is_floating(from) || !is_integer(to)) return std::string(value);
  // The intrinsics saturate, but only to 32 or 64 bits, and not all give 0 for NaN.
  const char* wide = to == GPULIB_INT64    ? "ll"
                     : to == GPULIB_UINT64 ? "ull"
                     : to == GPULIB_UINT32 ? "uint"
                                           : "int";
  std::string converted = text("__{}2{}_rz({})", type_name(from), wide, value);
  if (size_of(to) < 4) {
    converted = text("min(max({}, (int){}), (int){})", converted,
                     literal(identity_bits(GPULIB_OP_MAX, to), to),
                     literal(identity_bits(GPULIB_OP_MIN, to), to));
  }
  return text("{0} != {0} ? 0 : {1}", value, converted);
}

std::string binary_value(int op, DType type, std::string_view a, std::string_view b) {
  const auto infix = [&](std::string_view symbol) { return text("{} {} {}", a, symbol, b); };
  const auto call = [&](std::string_view function) { return text("{}({}, {})", function, a, b); };
  // The _rn intrinsics are never contracted, while the maths library keeps its own fused steps.
  const auto arithmetic = [&](std::string_view name, std::string_view symbol) {
    if (is_floating(type)) return call(text("__{}{}_rn", type_name(type)[0], name));
    return text("({0}){1} {2} ({0}){3}", wrapping_type(type), a, symbol, b);
  };
  const auto division = [&](std::string_view symbol, std::string_view by_minus_one) {
    return text("{} == 0 ? 0 : {}{}", b,
                is_signed(type) ? text("{} == -1 ? {} : ", b, by_minus_one) : "", infix(symbol));
  };
  switch (op) {
    case GPULIB_OP_ADD: return arithmetic("add", "+");
    case GPULIB_OP_SUB: return arithmetic("sub", "-");
    case GPULIB_OP_MUL: return arithmetic("mul", "*");
    case GPULIB_OP_DIV:
      return is_floating(type) ? infix("/")
                               : division("/", text("0 - ({}){}", wrapping_type(type), a));
    case GPULIB_OP_REM: return division("%", "0");
    case GPULIB_OP_POWI: return call("power");
    case GPULIB_OP_MIN: return call("least");
    case GPULIB_OP_MAX: return call("greatest");
    case GPULIB_OP_AND: return infix("&");
    case GPULIB_OP_OR: return infix("|");
    case GPULIB_OP_XOR: return infix("^");
    case GPULIB_OP_SHL: return arithmetic("", "<<");
    case GPULIB_OP_SHR: return infix(">>");
    case GPULIB_OP_EQ: return infix("==");
    case GPULIB_OP_LT: return infix("<");
    case GPULIB_OP_LE: return infix("<=");
    default: fail(GPULIB_ERROR_INTERNAL, "unknown primitive {}", op);
  }
}

std::string math_name(const gpulib_instruction& instruction) {
  if (instruction.slot == GPULIB_MATH_hypot && instruction.type == GPULIB_FLOAT64)
    return "careful_hypot";
  if (instruction.type == GPULIB_FLOAT32 && instruction.slot == GPULIB_MATH_sin) return "sine";
  if (instruction.type == GPULIB_FLOAT32 && instruction.slot == GPULIB_MATH_cos) return "cosine";
  return text("{}{}", math_functions[instruction.slot].name,
              instruction.type == GPULIB_FLOAT32 ? "f" : "");
}

std::string computed_value(const gpulib_program& program, const gpulib_instruction& instruction) {
  const auto name = [&](int i) { return text("v{}", instruction.arguments[i]); };
  const std::string a = name(0), b = name(1);
  const DType type = program.instructions[instruction.arguments[0]].type;
  const char* suffix = type == GPULIB_FLOAT32 ? "f" : "";
  const std::string negated =
      is_floating(type) ? "-" + a : text("0 - ({}){}", wrapping_type(type), a);
  switch (instruction.op) {
    case GPULIB_OP_CAST: return cast_value(type, instruction.type, a);
    case GPULIB_OP_BITCAST: return text("bit_cast<{}>({})", type_name(instruction.type), a);
    case GPULIB_OP_SELECT: return text("{} ? {} : {}", a, b, name(2));
    case GPULIB_OP_NEG: return negated;
    case GPULIB_OP_ABS:
      return is_floating(type) ? text("fabs{}({})", suffix, a)
                               : text("{0} < 0 ? {1} : {0}", a, negated);
    case GPULIB_OP_NOT: return (type == GPULIB_BOOL ? "!" : "~") + a;
    case GPULIB_OP_MATH:
      return text("{}({}{})", math_name(instruction), a,
                  math_functions[instruction.slot].arguments == 2 ? ", " + b : "");
    default: return binary_value(instruction.op, type, a, b);
  }
}

}  // namespace gpulib::cuda
