#include "core/array/fold.hpp"

#include "core/array/lowering.hpp"
#include "core/array/storage.hpp"

namespace gpulib {
namespace {

constexpr size_t max_waiting = 8, max_in_one_pass = 4;

}  // namespace

void Fold::finish() {
  // All leave the list first: one that fails must not be tried again by every later program.
  boost::container::small_vector<NodePtr, max_waiting> waiting;
  Context& owner = context;
  for (PendingWork& work : owner.folds) waiting.emplace_back(&static_cast<Fold&>(work).node);
  owner.folds.clear();
  const size_t room = owner.device().has(GPULIB_FEATURE_JOINT_REDUCTIONS) ? max_in_one_pass : 1;
  for (const NodePtr& first : waiting) {
    boost::container::small_vector<NodePtr, max_in_one_pass> alike;
    for (const NodePtr& other : waiting) {
      if (first->fold && other->fold && other->fold->target == first->fold->target &&
          alike.size() < room)
        alike.push_back(other);
    }
    if (!alike.empty()) compute_folds(owner, {alike.data(), alike.size()});
  }
}

Expr fold_later(Context& context, const Expr& term, int combine, DType result_type,
                const Layout& target, int64_t count) {
  if (term.node()->awaits_fold || context.folds.size() == max_waiting) context.finish_folds();
  NodePtr node = new Node(Node::Kind::fold, result_type);
  node->op = combine;
  node->arguments[0] = term.node();
  node->summarise();
  node->fold = std::make_unique<Fold>(context, *node, target.merged(),
                                      context.allocate_result(count * size_of(result_type)));
  context.folds.push_back(*node->fold);
  Expr result(std::move(node));
  if (term.node()->reads_exposed) context.finish_folds();
  return result;
}

void compute_folds(Context& context, std::span<const NodePtr> nodes) {
  Lowering lowering(context, nodes[0]->fold->target);
  for (const NodePtr& node : nodes)
    lowering.reduce(Expr(node->arguments[0]), node->op, node->type, node->fold->result);
  lowering.run();
  for (const NodePtr& node : nodes) {
    MemoryPtr result = node->fold->result;
    node->owner ? node->owner->adopt(std::move(result))
                : node->become_load(std::move(result), node->type, 0);
  }
}

}  // namespace gpulib
