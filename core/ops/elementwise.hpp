// Promotion and broadcasting for the operations of gpulib_operations.h. All are lazy.
#pragma once

#include "core/array/array.hpp"
#include "core/ops/builders.hpp"

namespace gpulib {

/// An array, which the caller keeps alive, or a scalar.
struct Operand {
  Operand(const Array& value) : array(&value) {}
  Operand(const Scalar& value) : scalar(value) {}
  const Array* array = nullptr;
  Scalar scalar = false;
};

enum class Op : int {
#define GPULIB_ENUMERATE(name, standard_name, operands) name,
  GPULIB_UNARY_OPERATIONS(GPULIB_ENUMERATE) GPULIB_BINARY_OPERATIONS(GPULIB_ENUMERATE)
#undef GPULIB_ENUMERATE
};

struct Operation {
  enum class Operands : uint8_t {
    any,
    number,
    real,
    ordinary,
    bits,
    integer,
    inexact,
    floating,
    truth
  };
  const char* name;
  const char* standard_name;
  Operands operands;
  Value (*unary)(const Value&);
  Value (*binary)(const Value&, const Value&);
  int arity() const { return unary ? 1 : 2; }
};

/// Indexed by Op.
std::span<const Operation> operations();

DType result_type(std::span<const Operand> operands);

void check_arity(Op op, int64_t count);
/// At least one operand must be an array.
Array operate(Op op, std::span<const Operand> operands);
inline Array operate(Op op, const Operand& x) { return operate(op, std::span(&x, 1)); }
inline Array operate(Op op, const Operand& x, const Operand& y) {
  return operate(op, std::array{x, y});
}

Array choose(const Array& condition, const Operand& if_true, const Operand& if_false);

/// GPULib's affine forms: op(a * x, b * y) + c, and a * op(b * x + c) + d.
Array affine(Op op, const Scalar& a, const Array& x, const Scalar& b, const Array& y,
             const Scalar& c);
Array affine(Op op, const Scalar& a, const Scalar& b, const Array& x, const Scalar& c,
             const Scalar& d);

}  // namespace gpulib
