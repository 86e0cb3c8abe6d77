#include "core/array/bounds.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace gpulib {
namespace {

constexpr int max_depth = 12;
constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr Bounds unbounded = {-infinity, infinity};

double as_double(Bits bits, DType type) {
  return from_bits<double>(cast_bits(bits, type, GPULIB_FLOAT64));
}

Bounds hull(std::initializer_list<double> values) {
  if (std::ranges::any_of(values, [](double value) { return std::isnan(value); })) return unbounded;
  return {std::min(values), std::max(values)};
}

/// Bounds on the rounded or wrapped result, from those on the exact one.
Bounds in_type(Bounds exact, DType type) {
  if (type == GPULIB_FLOAT64) return exact;
  const auto round = [&](double value) {
    return as_double(cast_bits(to_bits(value), GPULIB_FLOAT64, type), type);
  };
  const Bounds rounded = {round(exact.lowest), round(exact.highest)};
  if (type == GPULIB_FLOAT32) return rounded;
  if (type == GPULIB_BOOL) return {0, 1};
  const bool fits = rounded.lowest == exact.lowest && rounded.highest == exact.highest &&
                    std::max(-exact.lowest, exact.highest) < 0x1p53;
  return fits ? exact : Bounds{round(-infinity), round(infinity)};
}

Bounds analyse(const Node& node, int depth);

/// A floating value may be NaN as well as anything within its bounds.
Bounds primitive_bounds(const Node& node, int depth) {
  const auto argument = [&](int i) { return analyse(*node.arguments[i], depth + 1); };
  const bool selects = node.op == GPULIB_OP_SELECT;
  const Bounds a = argument(selects ? 2 : 0), b = node.arguments[1] ? argument(1) : a;
  switch (node.op) {
    case GPULIB_OP_CAST:
      if (is_floating(node.type) || !is_floating(node.arguments[0]->type)) return a;
      return hull({std::trunc(a.lowest), std::trunc(a.highest), 0});
    case GPULIB_OP_SELECT: return hull({a.lowest, a.highest, b.lowest, b.highest});
    case GPULIB_OP_ADD: return hull({a.lowest + b.lowest, a.highest + b.highest});
    case GPULIB_OP_SUB: return hull({a.lowest - b.highest, a.highest - b.lowest});
    case GPULIB_OP_MUL:
      return hull(
          {a.lowest * b.lowest, a.lowest * b.highest, a.highest * b.lowest, a.highest * b.highest});
    case GPULIB_OP_MIN: return {std::min(a.lowest, b.lowest), std::min(a.highest, b.highest)};
    case GPULIB_OP_MAX: return {std::max(a.lowest, b.lowest), std::max(a.highest, b.highest)};
    case GPULIB_OP_AND: return b.lowest >= 0 ? Bounds{0, b.highest} : unbounded;
    case GPULIB_OP_MATH:
      if (node.slot < GPULIB_MATH_floor || node.slot > GPULIB_MATH_rint) return unbounded;
      return {std::floor(a.lowest),
              node.slot == GPULIB_MATH_floor ? std::floor(a.highest) : std::ceil(a.highest)};
    default: return unbounded;
  }
}

Bounds analyse(const Node& node, int depth) {
  if (node.is_uniform()) return hull({as_double(node.slot, node.type)});
  if (node.kind == Node::Kind::index) return {0, static_cast<double>(node.slot) - 1};
  if (node.kind == Node::Kind::load && node.memory->bounds) return *node.memory->bounds;
  if (node.kind == Node::Kind::load || node.kind == Node::Kind::fold ||
      node.kind == Node::Kind::formula || depth == max_depth)
    return in_type(unbounded, node.type);
  if (node.kind != Node::Kind::primitive) return analyse(*node.arguments[0], depth + 1);
  return in_type(primitive_bounds(node, depth), node.type);
}

}  // namespace

Bounds bounds_of(const Expr& expr) { return analyse(*expr.node(), 0); }

}  // namespace gpulib
