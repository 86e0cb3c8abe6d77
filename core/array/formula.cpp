#include "core/array/formula.hpp"

#include <algorithm>

#include "core/base/numbers.hpp"

namespace gpulib {

Formula::Formula(DType type, const std::function<Value(const Value&, const Value&)>& build) {
  Bits count = 0;
  const auto next_part = [&] {
    NodePtr node = new Node(argument, real_type(type));
    node->slot = count++;
    return Expr(std::move(node));
  };
  const auto next_value = [&] {
    return Value{next_part(), is_complex(type) ? next_part() : Expr()};
  };
  const Value x = next_value(), y = next_value(), value = build(x, y);
  const uint64_t visit = new_visit();
  for (int part = 0; part < value.part_count(); ++part) {
    results_[part] = record(*value.part(part).node(), visit);
    is_costly_ |= value.part(part).node()->costly;
  }
  const auto computed = std::ssize(steps_) - std::ranges::count(steps_, argument, &Step::kind);
  weight_ = static_cast<int>(ceil_div(computed, value.part_count()));
}

int Formula::record(Node& node, uint64_t visit) {
  if (std::exchange(node.visit, visit) == visit) return node.visit_result;
  if (node.kind != argument && node.kind != Node::Kind::constant &&
      node.kind != Node::Kind::primitive)
    fail(GPULIB_ERROR_INTERNAL, "a formula can have only primitives and constants");
  Step step{node.kind, node.op, node.type, node.slot, {-1, -1, -1}};
  for (size_t i = 0; i < step.arguments.size() && node.arguments[i]; ++i)
    step.arguments[i] = record(*node.arguments[i], visit);
  steps_.push_back(step);
  return node.visit_result = static_cast<int>(steps_.size()) - 1;
}

Value Formula::operator()(const Value& x, const Value& y) const {
  const auto part = [&](uint8_t index) {
    NodePtr node = new Node(Node::Kind::formula, steps_[results_[index]].type);
    node->formula = this;
    node->part = index;
    NodePtr* place = node->arguments.data();
    for (const Expr* given : {&x.re, &x.im, &y.re, &y.im}) {
      if (*given) *place++ = given->node();
    }
    node->summarise();
    return Expr(std::move(node));
  };
  return {part(0), results_[1] < 0 ? Expr() : part(1)};
}

}  // namespace gpulib
