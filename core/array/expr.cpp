#include "core/array/expr.hpp"

#include <limits>

namespace gpulib {
namespace {

using Kind = Node::Kind;

Expr leaf(Kind kind, DType type, Bits slot) {
  NodePtr node = new Node(kind, type);
  node->slot = slot;
  return Expr(std::move(node));
}

Expr branch(Kind kind, DType type, int op, const Expr& a, const Expr& b = {}, const Expr& c = {}) {
  NodePtr node = new Node(kind, type);
  node->op = op;
  node->arguments[0] = a.node();
  node->arguments[1] = b.node();
  node->arguments[2] = c.node();
  node->summarise();
  return Expr(std::move(node));
}

constexpr double infinity = std::numeric_limits<double>::infinity();

DType bits_type(const Expr& a, bool with_sign) {
  return integer_type(size_of(a.type()), with_sign);
}

}  // namespace

Expr Expr::constant(DType type, const Scalar& value) {
  return leaf(Kind::constant, type, value.part(0, type));
}

Expr Expr::from_bits(DType type, Bits bits) { return leaf(Kind::constant, type, bits); }

Expr Expr::parameter(DType type, const Scalar& value, int part) {
  return leaf(Kind::scalar, type, value.part(part, type));
}

Expr Expr::position(int64_t count) { return leaf(Kind::index, GPULIB_INT64, count); }

Expr Expr::cast(DType to) const {
  if (to == type()) return *this;
  if (node_->is_uniform()) return leaf(node_->kind, to, cast_bits(node_->slot, type(), to));
  return branch(Kind::primitive, to, GPULIB_OP_CAST, *this);
}

Expr Expr::bitcast(DType to) const {
  return to == type() ? *this : branch(Kind::primitive, to, GPULIB_OP_BITCAST, *this);
}

Expr Expr::through(const Layout& layout) const {
  if (node_->is_uniform()) return *this;
  Expr view = branch(Kind::view, type(), 0, *this);
  view.node_->layout = std::make_unique<Layout>(layout);
  return view;
}

Expr Expr::rotated(const Dims& shape, int64_t places) const {
  if (node_->is_uniform()) return *this;
  Expr result = branch(Kind::rotation, type(), 0, *this);
  result.node_->layout = std::make_unique<Layout>(Layout{shape, {0, 1, 0}});
  result.node_->slot = places;
  return result;
}

Expr Expr::at(const Expr& position) const {
  return node_->is_uniform() ? *this : branch(Kind::take, type(), 0, *this, position);
}

Expr primitive(int op, const Expr& a, const Expr& b) {
  if (b && a.type() != b.type()) {
    fail(GPULIB_ERROR_INTERNAL, "primitive {} on {} and {}", op, name_of(a.type()),
         name_of(b.type()));
  }
  const bool compares = op >= GPULIB_OP_EQ && op <= GPULIB_OP_LE;
  return branch(Kind::primitive, compares ? GPULIB_BOOL : a.type(), op, a, b);
}

Expr math(int function, const Expr& a, const Expr& b) {
  Expr result = primitive(GPULIB_OP_MATH, a, b);
  result.node()->slot = function;
  return result;
}

Expr select(const Expr& condition, const Expr& if_true, const Expr& if_false) {
  return branch(Kind::primitive, if_true.type(), GPULIB_OP_SELECT, condition, if_true, if_false);
}

Expr is_nan(const Expr& a) { return unequal(a, a); }
Expr is_inf(const Expr& a) { return is_floating(a.type()) ? equal(abs(a), infinity) : is_nan(a); }
Expr is_finite(const Expr& a) { return is_floating(a.type()) ? abs(a) < infinity : equal(a, a); }
Expr sign_bit(const Expr& a) { return a.bitcast(bits_type(a, true)) < 0; }

Expr copysign(const Expr& magnitude, const Expr& sign) {
  const DType bits = bits_type(sign, false);
  const uint64_t top = uint64_t{1} << (8 * size_of(bits) - 1);
  return ((magnitude.bitcast(bits) & (top - 1)) | (sign.bitcast(bits) & top)).bitcast(sign.type());
}

Value Value::parameter(DType type, const Scalar& value) {
  const DType real = real_type(type);
  return {Expr::parameter(real, value),
          gpulib::is_complex(type) ? Expr::parameter(real, value, 1) : Expr()};
}

Value Value::cast(DType to) const {
  const DType real = real_type(to);
  if (gpulib::is_complex(to)) return {re.cast(real), im ? im.cast(real) : Expr::constant(real, 0)};
  return im && to == GPULIB_BOOL ? re.cast(to) | im.cast(to) : re.cast(to);
}

Value select(const Expr& condition, const Value& if_true, const Value& if_false) {
  return {select(condition, if_true.re, if_false.re),
          if_true.im ? select(condition, if_true.im, if_false.im) : Expr()};
}

}  // namespace gpulib
