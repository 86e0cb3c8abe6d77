#pragma once

#include <vector>

#include "core/array/expr.hpp"

namespace gpulib {

/// A function of one or two values, recorded once, so that each use makes one node for each part
/// and not one for each primitive. It never changes, so every device can share it.
class Formula {
 public:
  /// A primitive of earlier steps, a constant, or the formula's argument number `slot`.
  struct Step {
    Node::Kind kind;
    int op;
    DType type;
    Bits slot;
    std::array<int, 3> arguments;
  };
  static constexpr Node::Kind argument = Node::Kind::index;

  /// `build` may make only primitives and constants.
  Formula(DType type, const std::function<Value(const Value&, const Value&)>& build);

  /// `y` may be empty if the function does not use it.
  Value operator()(const Value& x, const Value& y) const;

  const std::vector<Step>& steps() const { return steps_; }
  int result(int part) const { return results_[part]; }
  /// A part's share of the steps, other than arguments.
  int weight() const { return weight_; }
  bool is_costly() const { return is_costly_; }

 private:
  int record(Node& node, uint64_t visit);

  std::vector<Step> steps_;
  std::array<int, 2> results_ = {-1, -1};
  int weight_ = 0;
  bool is_costly_ = false;
};

}  // namespace gpulib
