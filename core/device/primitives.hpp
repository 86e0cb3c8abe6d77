// The meaning of a program's primitives on single values, which travel as bit patterns: the
// value's bytes, zero-extended to 64 bits.
#pragma once

#include <cstring>
#include <span>

#include "core/device/dtype.hpp"
#include "gpulib_plugin.h"

namespace gpulib {

using Bits = uint64_t;

template <typename T>
Bits to_bits(T value) {
  Bits bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  return bits;
}

template <typename T>
T from_bits(Bits bits) {
  T value;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

/// GPULIB_OP_CAST.
Bits cast_bits(Bits value, DType from, DType to);

/// A primitive from NEG to MATH, on arguments of type `type`.
Bits compute_primitive(int op, uint64_t slot, DType type, Bits a, Bits b);

/// The value that ADD, MUL, MIN or MAX starts a fold from.
Bits identity_bits(int combine, DType type);

struct MathFunction {
  std::string_view name;
  int arguments;
};

#define GPULIB_MATH_ROW(name, arguments) MathFunction{#name, arguments},
inline constexpr std::array math_functions = {GPULIB_MATH_FUNCTIONS(GPULIB_MATH_ROW)};
#undef GPULIB_MATH_ROW

inline std::span<const gpulib_instruction> instructions_of(const gpulib_program& program) {
  return {program.instructions, static_cast<size_t>(program.instruction_count)};
}

inline std::span<const gpulib_output> outputs_of(const gpulib_program& program) {
  return {program.outputs, static_cast<size_t>(program.output_count)};
}

inline bool is_reduction(const gpulib_program& program) {
  return program.outputs[0].kind == GPULIB_OUTPUT_REDUCE;
}

bool has_gather(const gpulib_program& program);

/// The type in which a reduction folds.
inline DType accumulator_type(const gpulib_program& program, const gpulib_output& output) {
  return program.instructions[output.value].type;
}

/// What it fuses, like "2 load, mul, sin -> store".
std::string describe(const gpulib_program& program);

/// How a program uses an operand.
enum class Role : uint8_t { loaded, index, gathered, stored, reduced, scattered };
Role role_of(const gpulib_program& program, int operand);

}  // namespace gpulib
