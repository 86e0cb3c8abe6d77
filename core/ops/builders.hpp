// Each element-wise operation in terms of primitives. Operands have been promoted to one type.
#pragma once

#include "core/array/expr.hpp"
#include "gpulib_operations.h"

namespace gpulib::build {

#define GPULIB_DECLARE(name, standard_name, operands) Value name(const Value& x);
GPULIB_UNARY_OPERATIONS(GPULIB_DECLARE)
#undef GPULIB_DECLARE

#define GPULIB_DECLARE(name, standard_name, operands) Value name(const Value& x, const Value& y);
GPULIB_BINARY_OPERATIONS(GPULIB_DECLARE)
#undef GPULIB_DECLARE

/// x to a power that is known now, if there is a quicker way to it than `pow`.
std::optional<Value> known_power(const Value& x, const Scalar& exponent);

}  // namespace gpulib::build
