// Expression graphs. A node is a function from a flat position to one real or boolean value.
#pragma once

#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>

#include "core/array/layout.hpp"
#include "core/base/recycled.hpp"
#include "core/device/primitives.hpp"
#include "core/runtime/context.hpp"

namespace gpulib {

class Formula;
class Storage;
struct Node;
/// Nodes are used only under their context's lock, so their counts need not be atomic.
using NodePtr = boost::intrusive_ptr<Node>;
template <typename T>
using Counted = boost::intrusive_ref_counter<T, boost::thread_unsafe_counter>;

/// A reduction that has not run yet. Finishing one finishes all of its context's.
struct Fold final : PendingWork {
  Fold(Context& context, Node& node, Layout target, MemoryPtr result)
      : context(context), node(node), target(std::move(target)), result(std::move(result)) {}
  void finish() override;

  Context& context;
  Node& node;
  Layout target;
  MemoryPtr result;
};

/// What a node stands for never changes, but once computed it turns into a load of the result.
struct Node final : Counted<Node>, Recycled<Node> {
  enum class Kind : uint8_t {
    constant,   ///< `slot`, compiled into the program
    scalar,     ///< `slot`, passed when the program runs
    index,      ///< the position itself, which is below `slot`
    load,       ///< part `part` of `memory`, which holds `stored_type`
    fold,       ///< the result of folding arguments[0] with `op`, as `fold` describes
    rotation,   ///< arguments[0] moved `slot` places round the middle axis of `layout`
    view,       ///< arguments[0] at the position that `layout` gives
    take,       ///< arguments[0] at the position arguments[1]
    primitive,  ///< `op` and `slot` of the arguments
    formula     ///< part `part` of `formula` of the arguments
  };

  Node(Kind kind, DType type) : kind(kind), type(type) {}

  bool is_uniform() const { return kind == Kind::constant || kind == Kind::scalar; }
  bool is_leaf() const { return kind <= Kind::load; }
  void become_load(MemoryPtr from, DType from_type, int from_part);
  /// Sets the summary fields from the arguments.
  void summarise();

  Kind kind;
  uint8_t op = 0, part = 0;
  bool costly = false;         ///< too slow to compute more than once per position
  bool reads_exposed = false;  ///< depends on memory that can change behind the library's back
  bool awaits_fold = false;    ///< may depend on a fold that has not run
  uint8_t evaluations = 0;     ///< how often it, or some part of it, has been computed and not kept
  DType type, stored_type = GPULIB_NO_DTYPE;
  int weight = 1;  ///< an upper bound on the size of the code for it
  /// The weight of all the nodes made before this one, and before the first that it computes.
  int64_t made = 0, began = INT64_MAX;
  Bits slot = 0;
  std::array<NodePtr, 4> arguments;
  const Formula* formula = nullptr;
  MemoryPtr memory;
  std::unique_ptr<Layout> layout;
  std::unique_ptr<Fold> fold;
  Storage* owner = nullptr;  ///< a storage whose value this is

  // Scratch space for the traversal whose number is in `visit`.
  uint64_t visit = 0;
  int visit_key = 0, visit_result = 0;
};

/// A number for Node::visit that no traversal has used.
uint64_t new_visit();

/// Tightens `root.weight`, which counts a shared argument once for each use.
void recount_weight(Node& root);

/// Whether `wanted` holds for a load under `root`. Searches with the same question and `visit`
/// share their work.
bool any_load(Node& root, uint64_t visit, const std::function<bool(const Node&)>& wanted);

}  // namespace gpulib
