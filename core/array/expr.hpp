// The notation in which operations are written as primitives.
#pragma once

#include "core/array/node.hpp"
#include "core/array/scalar.hpp"

namespace gpulib {

/// Of one value, in a row. More would cut a pass into too many parts.
inline constexpr int max_rotations = 3;

/// A real or boolean expression. The operands of an operator must have one type.
class Expr {
 public:
  Expr() = default;
  explicit Expr(NodePtr node) : node_(std::move(node)) {}

  static Expr constant(DType type, const Scalar& value);
  static Expr from_bits(DType type, Bits bits);
  /// Like a constant, but changing it compiles nothing new.
  static Expr parameter(DType type, const Scalar& value, int part = 0);
  /// The int64 position in an array of `count` elements.
  static Expr position(int64_t count);

  explicit operator bool() const { return node_ != nullptr; }
  DType type() const { return node_->type; }
  const NodePtr& node() const { return node_; }

  /// A constant of this expression's type.
  Expr like(const Scalar& value) const { return constant(type(), value); }
  Expr cast(DType to) const;
  Expr bitcast(DType to) const;
  /// This expression at the positions that `layout` lists in row-major order.
  Expr through(const Layout& layout) const;
  /// Shifted circularly along the middle axis of a row-major shape of three, by a positive number
  /// of places below its extent.
  Expr rotated(const Dims& shape, int64_t places) const;
  /// This expression at the int64 `position`.
  Expr at(const Expr& position) const;

 private:
  NodePtr node_;
};

Expr primitive(int op, const Expr& a, const Expr& b = {});
/// One of GPULIB_MATH_FUNCTIONS.
Expr math(int function, const Expr& a, const Expr& b = {});
Expr select(const Expr& condition, const Expr& if_true, const Expr& if_false);

inline Expr operator-(const Expr& a) { return primitive(GPULIB_OP_NEG, a); }
inline Expr operator~(const Expr& a) { return primitive(GPULIB_OP_NOT, a); }
inline Expr abs(const Expr& a) { return primitive(GPULIB_OP_ABS, a); }

#define GPULIB_EXPR_BINARY(name, result)                                          \
  inline Expr name(const Expr& a, const Expr& b) { return result; }               \
  inline Expr name(const Expr& a, const Scalar& b) { return name(a, a.like(b)); } \
  inline Expr name(const Scalar& a, const Expr& b) { return name(b.like(a), b); }
GPULIB_EXPR_BINARY(operator+, primitive(GPULIB_OP_ADD, a, b))
GPULIB_EXPR_BINARY(operator-, primitive(GPULIB_OP_SUB, a, b))
GPULIB_EXPR_BINARY(operator*, primitive(GPULIB_OP_MUL, a, b))
GPULIB_EXPR_BINARY(operator/, primitive(GPULIB_OP_DIV, a, b))
GPULIB_EXPR_BINARY(operator%, primitive(GPULIB_OP_REM, a, b))
GPULIB_EXPR_BINARY(operator&, primitive(GPULIB_OP_AND, a, b))
GPULIB_EXPR_BINARY(operator|, primitive(GPULIB_OP_OR, a, b))
GPULIB_EXPR_BINARY(operator^, primitive(GPULIB_OP_XOR, a, b))
GPULIB_EXPR_BINARY(operator<<, primitive(GPULIB_OP_SHL, a, b))
GPULIB_EXPR_BINARY(operator>>, primitive(GPULIB_OP_SHR, a, b))
GPULIB_EXPR_BINARY(operator<, primitive(GPULIB_OP_LT, a, b))
GPULIB_EXPR_BINARY(operator<=, primitive(GPULIB_OP_LE, a, b))
GPULIB_EXPR_BINARY(operator>, primitive(GPULIB_OP_LT, b, a))
GPULIB_EXPR_BINARY(operator>=, primitive(GPULIB_OP_LE, b, a))
GPULIB_EXPR_BINARY(equal, primitive(GPULIB_OP_EQ, a, b))
GPULIB_EXPR_BINARY(unequal, ~equal(a, b))
GPULIB_EXPR_BINARY(min, primitive(GPULIB_OP_MIN, a, b))
GPULIB_EXPR_BINARY(max, primitive(GPULIB_OP_MAX, a, b))
#undef GPULIB_EXPR_BINARY

#define GPULIB_EXPR_MATH_1(name) \
  inline Expr name(const Expr& a) { return math(GPULIB_MATH_##name, a); }
#define GPULIB_EXPR_MATH_2(name) \
  inline Expr name(const Expr& a, const Expr& b) { return math(GPULIB_MATH_##name, a, b); }
#define GPULIB_EXPR_MATH(name, arguments) GPULIB_EXPR_MATH_##arguments(name)
GPULIB_MATH_FUNCTIONS(GPULIB_EXPR_MATH)
#undef GPULIB_EXPR_MATH

Expr is_nan(const Expr& a);
Expr is_inf(const Expr& a);
Expr is_finite(const Expr& a);
Expr sign_bit(const Expr& a);
Expr copysign(const Expr& magnitude, const Expr& sign);

/// An expression of any type: a complex one has both parts.
struct Value {
  Value() = default;
  Value(Expr real, Expr imaginary = {}) : re(std::move(real)), im(std::move(imaginary)) {}

  static Value parameter(DType type, const Scalar& value);

  bool is_complex() const { return static_cast<bool>(im); }
  DType type() const { return is_complex() ? complex_type(re.type()) : re.type(); }
  int part_count() const { return is_complex() ? 2 : 1; }
  const Expr& part(int index) const { return index == 0 ? re : im; }

  /// A complex number loses its imaginary part, except that any non-zero one is true.
  Value cast(DType to) const;

  template <typename Function>
  Value each_part(Function function) const {
    return {function(re), is_complex() ? function(im) : Expr()};
  }

  Expr re, im;
};

Value select(const Expr& condition, const Value& if_true, const Value& if_false);

}  // namespace gpulib
