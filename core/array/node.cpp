#include "core/array/node.hpp"

#include <algorithm>
#include <atomic>

namespace gpulib {
namespace {

// A load also costs a pointer and strides among a program's parameters.
constexpr int load_weight = 4;
constexpr int max_weight = 1 << 20;

int distinct_weight(Node& node, uint64_t visit) {
  if (std::exchange(node.visit, visit) == visit) return 0;
  // Code under a view or a take is generated again for each of them.
  if (node.is_leaf() || node.kind == Node::Kind::view) return node.weight;
  if (node.kind == Node::Kind::take) {
    return node.arguments[0]->weight + distinct_weight(*node.arguments[1], visit);
  }
  int weight = 1;
  for (const NodePtr& argument : node.arguments) {
    if (argument) weight += distinct_weight(*argument, visit);
  }
  return weight;
}

}  // namespace

void Node::become_load(MemoryPtr from, DType from_type, int from_part) {
  kind = Kind::load;
  reads_exposed = from->exposed;
  memory = std::move(from);
  stored_type = from_type;
  part = from_part;
  weight = load_weight;
  costly = false;
  evaluations = 0;
  arguments = {};
  layout.reset();
}

void Node::summarise() {
  weight = kind == Kind::primitive ? 1 : 0;
  costly = kind == Kind::take || op == GPULIB_OP_MATH || op == GPULIB_OP_DIV || op == GPULIB_OP_REM;
  for (const NodePtr& argument : arguments) {
    if (!argument) break;
    weight = std::min(weight + argument->weight, max_weight);
    costly |= argument->costly;
    evaluations = std::max(evaluations, argument->evaluations);
    reads_exposed |= argument->reads_exposed;
  }
}

uint64_t new_visit() {
  static std::atomic<uint64_t> last;
  return ++last;
}

void recount_weight(Node& root) { root.weight = distinct_weight(root, new_visit()); }

bool any_load(Node& root, uint64_t visit, const std::function<bool(const Node&)>& wanted) {
  if (std::exchange(root.visit, visit) != visit) {
    root.visit_result = root.kind == Node::Kind::load
                            ? wanted(root)
                            : std::ranges::any_of(root.arguments, [&](const NodePtr& argument) {
                                return argument && any_load(*argument, visit, wanted);
                              });
  }
  return root.visit_result != 0;
}

}  // namespace gpulib
