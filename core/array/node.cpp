#include "core/array/node.hpp"

#include <algorithm>
#include <atomic>

#include "core/array/formula.hpp"

namespace gpulib {
namespace {

// A load also costs a pointer and strides among a program's parameters.
constexpr int load_weight = 4;
constexpr int max_weight = 1 << 20;

/// The weight of all the nodes ever made. What has been added since an expression was begun bounds
/// its weight, and far more tightly than a sum does if it is built step by step.
std::atomic<int64_t> weight_made;

int own_weight(const Node& node) {
  return node.kind == Node::Kind::formula ? node.formula->weight()
                                          : static_cast<int>(node.kind == Node::Kind::primitive);
}

int distinct_weight(Node& node, uint64_t visit) {
  if (std::exchange(node.visit, visit) == visit) return 0;
  // Code under a view or a take is generated again for each of them.
  if (node.kind <= Node::Kind::view) return node.weight;
  if (node.kind == Node::Kind::take) {
    return node.arguments[0]->weight + distinct_weight(*node.arguments[1], visit);
  }
  int weight = own_weight(node);
  node.began = node.made;
  for (const NodePtr& argument : node.arguments) {
    if (!argument) break;
    weight += distinct_weight(*argument, visit);
    node.began = std::min(node.began, argument->began);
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
  fold.reset();
  awaits_fold = false;
  began = INT64_MAX;
}

void Node::summarise() {
  if (kind == Kind::fold) {
    weight = load_weight;
    awaits_fold = true;
    return;
  }
  // In locals, since the compiler must assume that an argument may be this node.
  int total = own_weight(*this), added = total;
  const int64_t now = weight_made.load(std::memory_order_relaxed);
  int64_t first = now;
  bool is_costly = kind == Kind::formula
                       ? formula->is_costly()
                       : kind == Kind::take || kind == Kind::rotation || op == GPULIB_OP_MATH ||
                             op == GPULIB_OP_DIV || op == GPULIB_OP_REM;
  for (const NodePtr& argument : arguments) {
    if (!argument) break;
    total += argument->weight;
    if (kind < Kind::primitive || argument->kind <= Kind::fold) {
      added += argument->weight;
    } else {
      first = std::min(first, argument->began);
    }
    is_costly |= argument->costly;
    evaluations = std::max(evaluations, argument->evaluations);
    reads_exposed |= argument->reads_exposed;
    awaits_fold |= argument->awaits_fold;
  }
  // An update that is lost to another device's thread only moves a cut.
  weight_made.store(now + added, std::memory_order_relaxed);
  total = std::min(total, max_weight);
  weight =
      static_cast<int>(std::clamp<int64_t>(now + added - first, std::min(added, total), total));
  costly = is_costly;
  made = now;
  began = first;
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
