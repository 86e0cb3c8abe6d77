// Primitives as CUDA C++ expressions, which the caller casts to the result's type. The value of
// instruction i is the variable vi.
#pragma once

#include <string>

#include "core/device/primitives.hpp"

namespace gpulib::cuda {

/// For a real or boolean type.
const char* type_name(DType type);

std::string literal(Bits bits, DType type);
std::string cast_value(DType from, DType to, std::string_view value);
std::string binary_value(int op, DType type, std::string_view a, std::string_view b);
/// Any instruction from CAST on.
std::string computed_value(const gpulib_program& program, const gpulib_instruction& instruction);
/// The function that a GPULIB_OP_MATH calls.
std::string math_name(const gpulib_instruction& instruction);

}  // namespace gpulib::cuda
