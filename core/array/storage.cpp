#include "core/array/storage.hpp"

#include <algorithm>

#include "core/array/lowering.hpp"
#include "core/array/update.hpp"
#include "core/base/diagnostics.hpp"

namespace gpulib {
namespace {

// An expression heavier than this is computed before it is used in another. That bounds compile
// time, parameter counts and the depth of recursion.
constexpr int cut_weight = 200;
// An expression this light is computed again wherever it is broadcast, sliced or gathered.
constexpr int recompute_weight = 16;
// After this many programs have computed an expression, it is kept. Otherwise a loop that extends
// one and looks at it would compile a longer program at every step.
constexpr int max_evaluations = 3;
// The seams of circular shifts may cut a pass into the parts of a plane stencil, or more if it is
// long.
constexpr int64_t usual_parts = 9, max_parts = 81;
static_assert(1 << max_rotations <= usual_parts,
              "a shift that is computed apart must not be refused");

/// Drops one reference to `node`, in thought only, and collects the loads that would be freed.
void release(const NodePtr& node, uint64_t visit, auto& freed_loads) {
  if (!node) return;
  if (std::exchange(node->visit, visit) != visit) node->visit_result = 0;
  if (++node->visit_result < static_cast<int>(node->use_count())) return;
  if (node->kind == Node::Kind::load) freed_loads.push_back(node.get());
  for (const NodePtr& argument : node->arguments) release(argument, visit, freed_loads);
}

/// Storing costs a write and a later read; not storing costs reading the inputs again.
bool is_worth_storing(const Lowering::Intermediate& intermediate) {
  Node& node = *intermediate.node;
  return intermediate.bytes_read > 2 * int64_t{size_of(node.type)} || node.weight > cut_weight / 2;
}

}  // namespace

Storage::Storage(Context& context, int64_t count, Value value)
    : context_(context), count_(count), dtype_(value.type()) {
  rebind(std::move(value));
}

Storage::Storage(Context& context, int64_t count, DType dtype, MemoryPtr memory)
    : context_(context), count_(count), dtype_(dtype) {
  adopt(std::move(memory));
}

Storage::~Storage() { disown(); }

void Storage::disown() {
  for (const Expr* part : {&value_.re, &value_.im}) {
    if (*part && part->node()->owner == this) part->node()->owner = nullptr;
  }
}

void Storage::rebind(Value value) {
  if (count_ == 0) return rebind(context_.allocate_result(0));
  disown();
  value_ = std::move(value);
  memory_ = nullptr;
  update_.reset();
  if (Node& root = *value_.re.node(); !root.owner && !root.is_leaf() && !value_.is_complex()) {
    root.owner = this;
  }
  unlink();
  context_.pending.push_back(*this);
}

void Storage::rebind(MemoryPtr memory) {
  if (memory == memory_) return;
  disown();
  value_ = {};
  adopt(std::move(memory));
}

void Storage::adopt(MemoryPtr memory) {
  // Turning the roots into loads lets other expressions use the result too.
  const auto as_load = [&](const Expr& root, int part) {
    const bool computed = root && !root.node()->is_leaf();
    NodePtr node = computed ? root.node() : new Node(Node::Kind::load, real_type(dtype_));
    node->become_load(memory, dtype_, part);
    node->owner = this;
    return Expr(std::move(node));
  };
  disown();
  value_.re = as_load(value_.re, 0);
  if (is_complex(dtype_)) value_.im = as_load(value_.im, 1);
  memory_ = std::move(memory);
  update_.reset();
  unlink();
}

const Value& Storage::read_part(const Layout& view) {
  return update_ && update_->box().holds(view) ? value_ : read(true);
}

const Value& Storage::read(bool reused) {
  if (update_) finish();
  const int limit = reused ? recompute_weight : cut_weight;
  for (int i = 0; i < value_.part_count() && is_pending(); ++i) {
    Node& root = *value_.part(i).node();
    if (root.weight > limit) recount_weight(root);
    const bool repeated = root.evaluations >= max_evaluations || (reused && root.costly);
    if (root.weight > limit || repeated) {
      trace("cutting an expression: {}",
            reused || repeated ? "it would be computed repeatedly" : "it is large");
      finish();
    }
  }
  return value_;
}

const MemoryPtr& Storage::memory() {
  if (is_pending()) finish();
  return memory_;
}

bool Storage::has_readers() const {
  return value_.re.node()->use_count() > 1 || (value_.im && value_.im.node()->use_count() > 1);
}

bool Storage::any_part_loads(uint64_t visit, const std::function<bool(const Node&)>& wanted) const {
  return any_load(*value_.re.node(), visit, wanted) ||
         (value_.im && any_load(*value_.im.node(), visit, wanted));
}

bool Storage::is_read_by(const PendingWork& work, uint64_t visit) const {
  return static_cast<const Storage&>(work).any_part_loads(
      visit, [&](const Node& load) { return load.memory == memory_; });
}

const MemoryPtr& Storage::memory_for_writing() {
  if (memory()->read_only) fail(GPULIB_ERROR_VALUE, "the array's memory is read-only");
  context_.finish_folds();
  if (has_readers()) {
    const uint64_t visit = new_visit();
    context_.finish_pending([&](PendingWork& work) {
      const bool reads = is_read_by(work, visit);
      if (reads) trace("cutting an expression: its input is about to be written");
      return reads;
    });
  }
  memory_->bounds.reset();
  return memory_;
}

MemoryPtr Storage::memory_for_replacing() {
  context_.finish_folds();
  if (is_exposed() || (!is_pending() && !has_readers())) return memory_for_writing();
  return context_.allocate(bytes());
}

const MemoryPtr& Storage::expose() {
  if (!is_exposed()) {
    memory_for_writing()->exposed = true;
    for (int i = 0; i < value_.part_count(); ++i) value_.part(i).node()->reads_exposed = true;
  }
  return memory_;
}

void Storage::settle_if_volatile() {
  for (int i = 0; i < value_.part_count() && is_pending(); ++i) {
    if (value_.part(i).node()->reads_exposed) finish();
  }
}

bool Storage::holds_orphaned_memory() {
  return any_part_loads(new_visit(), [](const Node& load) { return !load.owner; });
}

Storage::Loads Storage::freed_loads(const Value& also) const {
  Loads freed;
  const uint64_t visit = new_visit();
  release(also.re.node(), visit, freed);
  release(also.im.node(), visit, freed);
  for (int i = 0; i < value_.part_count(); ++i) {
    const NodePtr& root = value_.part(i).node();
    if (root->is_leaf()) {
      release(root, visit, freed);
    } else if (i == 0 || root != value_.re.node()) {
      for (const NodePtr& argument : root->arguments) release(argument, visit, freed);
    }
  }
  return freed;
}

bool Storage::is_last_to_read(const Value& loads) const {
  const MemoryPtr& memory = loads.re.node()->memory;
  return std::ranges::count(freed_loads(loads), memory, &Node::memory) == memory.use_count();
}

MemoryPtr Storage::reusable(const std::vector<Memory*>& candidates, long other_references) const {
  if (candidates.empty()) return nullptr;
  const Loads freed = freed_loads();
  for (const Node* load : freed) {
    const MemoryPtr& memory = load->memory;
    if (!memory->exposed && memory->bytes() == bytes() &&
        std::ranges::contains(candidates, memory.get()) &&
        std::ranges::count(freed, memory, &Node::memory) + other_references == memory.use_count()) {
      return memory;
    }
  }
  return nullptr;
}

void Storage::run_in_parts(std::vector<Layout> parts, const Results& results) {
  std::vector<std::unique_ptr<Lowering>> programs;
  const auto add_program = [&](const Layout& part, bool may_cut) -> const Lowering& {
    Lowering& program = *programs.emplace_back(
        std::make_unique<Lowering>(context_, part, Lowering::Positions::of_target));
    if (may_cut) program.allow_cuts();
    for (const Result& result : results) program.store(result.storage->value_, result.memory);
    return program;
  };
  const auto most =
      static_cast<size_t>(std::min(usual_parts + bytes() / context_.program_cost(), max_parts));
  while (!parts.empty() && programs.size() + parts.size() <= most) {
    const std::vector<Layout> halves = add_program(parts.back(), true).halves();
    parts.pop_back();
    parts.insert(parts.end(), halves.begin(), halves.end());
    if (!halves.empty()) programs.pop_back();
  }
  if (!parts.empty()) {
    programs.clear();
    add_program(Layout::packed({count_}), false);
  }
  for (const auto& program : programs) program->run();
}

void Storage::finish() {
  context_.finish_folds();
  if (update_) return update_->finish();
  if (!is_pending()) return;
  const Node& re = *value_.re.node();
  const Node& last = *value_.part(value_.part_count() - 1).node();
  const bool is_plain_copy = re.stored_type == dtype_ && re.part == 0 && last.memory == re.memory &&
                             last.part + 1 == value_.part_count();
  if (is_plain_copy) {
    if (MemoryPtr source = reusable({re.memory.get()}, 0)) return adopt(std::move(source));
  }

  Lowering lowering(context_, Layout::packed({count_}));
  lowering.allow_cuts();
  Results results = {{this, lowering.store(value_), nullptr}};
  for (const auto& intermediate : std::vector(lowering.intermediates())) {
    Storage* held = intermediate.node->owner;
    if (held->count_ == count_ && is_worth_storing(intermediate) &&
        !std::ranges::contains(results, held, &Result::storage)) {
      results.push_back({held, lowering.store(held->value_), nullptr});
    }
  }
  const bool is_cut = !lowering.halves().empty();
  if (!is_cut) results[0].memory = reusable(lowering.read_in_step(size_of(dtype_)), 1);
  for (Result& result : results) {
    if (!result.memory) result.memory = context_.allocate_for_pending(result.storage->bytes());
    lowering.set_memory(result.operand, result.memory);
  }
  is_cut ? run_in_parts(lowering.halves(), results) : lowering.run();
  for (Result& result : results) result.storage->adopt(std::move(result.memory));
}

}  // namespace gpulib
