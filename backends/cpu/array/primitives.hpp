#pragma once

#include "backends/cpu/jit/builder.hpp"
#include "core/device/primitives.hpp"

namespace gpulib::cpu {

/// A boolean is one bit.
llvm::Type* value_type(Builder& builder, DType type);
/// From the low bits of an integer.
Val from_bits(Val bits, DType type);

/// Fused, if the processor can.
Val multiply_add(Val a, Val b, Val c);
Val emit_cast(Val value, DType from, DType to);
Val emit_binary(int op, DType type, Val a, Val b);
/// Any instruction from CAST on; `type` is that of its first argument.
Val emit_primitive(const gpulib_instruction& instruction, DType type, const Vals& arguments);

/// Whether the instruction becomes a call to the maths library.
bool calls_library(const gpulib_instruction& instruction);

}  // namespace gpulib::cpu
