#include "core/array/update.hpp"

#include "core/array/lowering.hpp"
#include "core/base/diagnostics.hpp"

namespace gpulib {
namespace {

// With so much of so large a storage, copying the rest to new memory costs little.
constexpr int64_t min_bytes = int64_t{4} << 20, min_eighths = 7;
// A shared pass leaves a dozen thin boxes to be filled, each by a program, and reads every waiting
// value again for each view of it.
constexpr int64_t min_programs_saved = 16, min_row_bytes = 1024;
// It also needs new memory for each result, which is a loss while the old fits in the caches.
constexpr int64_t min_waiting_bytes = int64_t{32} << 20;
constexpr int max_waiting_weight = 32, max_waiting = 3;

void store(Context& context, const Box& box, const Value& value, const MemoryPtr& memory) {
  Lowering lowering(context, box.layout(), Lowering::Positions::of_target);
  lowering.store(value, memory);
  lowering.run();
}

}  // namespace

std::optional<Box> Update::find_box(const Layout& destination, const Storage& storage) {
  if (storage.is_exposed() || storage.bytes() < min_bytes ||
      destination.size() < storage.count() / 8 * min_eighths)
    return std::nullopt;
  return Box::of(destination, storage.count());
}

Update::Update(Storage& storage, Box box)
    : storage_(storage), box_(std::move(box)), old_(storage.value_) {}

void Update::write(Storage& storage, const Box& box, Value value) {
  Context& context = storage.context();
  context.finish_folds();
  storage.memory();
  std::unique_ptr<Update> made(new Update(storage, box));
  storage.rebind(std::exchange(value, {}).each_part(
      [&](const Expr& part) { return part.through(box.inverse()); }));
  Update& update = *made;
  storage.update_ = std::move(made);
  context.updates.push_back(update);
  if (update.may_wait()) return;
  try {
    update.finish();
  } catch (...) {
    storage.rebind(MemoryPtr(update.old_.re.node()->memory));
    throw;
  }
}

bool Update::may_wait() const {
  const Context& context = storage_.context();
  const Node& root = *storage_.value_.re.node();
  return !storage_.value_.is_complex() && root.weight <= max_waiting_weight && !root.costly &&
         !root.reads_exposed && context.updates.size() <= max_waiting &&
         storage_.bytes() >=
             std::max(min_waiting_bytes, min_programs_saved * context.program_cost()) &&
         box_.extents.back() * size_of(root.type) >= min_row_bytes &&
         context.has_plenty_for((max_waiting + 1) * storage_.bytes());
}

void Update::finish() {
  // All leave the list first, as folds do. Waiting folds come before, and finish the updates.
  Context& context = storage_.context();
  if (!is_linked()) context.updates.push_back(*this);
  if (!context.folds.empty()) return context.finish_folds();
  Updates earlier;
  for (PendingWork& work : context.updates) earlier.push_back(&static_cast<Update&>(work));
  context.updates.clear();
  Updates together = {earlier.back()};
  earlier.pop_back();
  const Updates companions = together[0]->find_companions(earlier);
  for (Update* update : earlier) {
    std::ranges::contains(companions, update) ? together.push_back(update) : run({update});
  }
  run(together);
}

Update::Updates Update::find_companions(const Updates& earlier) const {
  if (earlier.empty()) return {};
  Lowering lowering(storage_.context(), box_.layout(), Lowering::Positions::of_target);
  lowering.store(storage_.value_);
  Updates found;
  for (const Lowering::Intermediate& read : lowering.intermediates()) {
    Update* other = read.node->owner->update_.get();
    if (std::ranges::contains(earlier, other) && other->box_.whole == box_.whole)
      found.push_back(other);
  }
  return found;
}

void Update::run(const Updates& updates) {
  const Update& first = *updates[0];
  Context& context = first.storage_.context();
  const bool may_overwrite = updates.size() == 1 && first.storage_.is_last_to_read(first.old_);
  if (updates.size() > 1) trace("{} writes to slices share a pass", updates.size());
  Lowering lowering(context, first.box_.layout(), Lowering::Positions::of_target);
  boost::container::small_vector<int, 4> outputs;
  for (const Update* update : updates) outputs.push_back(lowering.store(update->storage_.value_));
  if (may_overwrite) {
    MemoryPtr memory = first.old_.re.node()->memory;
    lowering.set_memory(outputs[0], memory);
    if (!lowering.races_with(outputs[0])) {
      lowering.run();
      return first.storage_.adopt(std::move(memory));
    }
  }
  boost::container::small_vector<MemoryPtr, 4> moved;
  for (size_t i = 0; i < updates.size(); ++i) {
    moved.push_back(context.allocate_for_pending(updates[i]->storage_.bytes()));
    lowering.set_memory(outputs[i], moved[i]);
  }
  lowering.run();
  for (size_t i = 0; i < updates.size(); ++i) updates[i]->fill_around(first.box_, moved[i]);
  for (size_t i = 0; i < updates.size(); ++i) updates[i]->storage_.adopt(std::move(moved[i]));
}

void Update::fill_around(const Box& done, const MemoryPtr& memory) const {
  for (const Box& part : box_.around(done))
    store(storage_.context(), part, storage_.value_, memory);
  for (const Box& part : Box::all_of(box_.whole).around(box_))
    store(storage_.context(), part, old_, memory);
}

}  // namespace gpulib
