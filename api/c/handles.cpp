#include "api/c/handles.hpp"

#include <algorithm>
#include <array>

#include "core/runtime/registry.hpp"

namespace gpulib::api {
namespace {

// A handle is kind (4 bits), generation (28) and slot (32). A slot whose generations have run out
// is retired, so a stale handle never comes back to life.
constexpr int kind_shift = 60, generation_shift = 32;
constexpr uint32_t last_generation = (1U << 28) - 1;

constexpr std::array kind_names = {"nothing",    "a device", "an array", "a module",
                                   "a function", "a stream", "an event", "pinned memory"};

struct Table {
  struct Slot {
    gpulib_handle handle = 0;
    uint32_t generation = 0, next_free = 0;
    Held<void> held;
  };
  static constexpr uint32_t no_slot = UINT32_MAX;

  Slot& find(gpulib_handle handle, std::string_view wanted) {
    if (handle == 0) fail(GPULIB_ERROR_HANDLE, "the handle is empty (0), and {} is needed", wanted);
    const auto index = static_cast<uint32_t>(handle);
    if (index >= slots.size() || slots[index].handle != handle) {
      fail(GPULIB_ERROR_HANDLE, "the handle {:#x} is stale: it has been freed, or was never valid",
           handle);
    }
    return slots[index];
  }

  std::mutex mutex;
  std::vector<Slot> slots;
  uint32_t first_free = no_slot;
};

// Never destroyed, so that exit handlers can still free handles.
Table& table() {
  static auto* instance = new Table;
  return *instance;
}

}  // namespace

HandleKind kind_of(gpulib_handle handle) {
  return static_cast<HandleKind>(handle >> kind_shift & 7);
}

gpulib_handle add_handle(HandleKind kind, Held<void> held) {
  Table& all = table();
  const std::scoped_lock lock(all.mutex);
  uint32_t index = all.first_free;
  if (index == Table::no_slot) {
    index = all.slots.size();
    all.slots.emplace_back();
  } else {
    all.first_free = all.slots[index].next_free;
  }
  Table::Slot& slot = all.slots[index];
  slot.held = std::move(held);
  return slot.handle = static_cast<uint64_t>(kind) << kind_shift |
                       uint64_t{++slot.generation} << generation_shift | index;
}

Held<void> find_handle(HandleKind kind, gpulib_handle handle) {
  const char* wanted = kind_names[static_cast<int>(kind)];
  const std::scoped_lock lock(table().mutex);
  const Table::Slot& slot = table().find(handle, wanted);
  if (kind_of(handle) != kind) {
    fail(GPULIB_ERROR_HANDLE, "the handle {:#x} is {}, and {} is needed", handle,
         kind_names[static_cast<int>(kind_of(handle))], wanted);
  }
  return slot.held;
}

void remove_handle(gpulib_handle handle) {
  Held<void> last;  // destroyed after the table is unlocked
  Table& all = table();
  const std::scoped_lock lock(all.mutex);
  Table::Slot& slot = all.find(handle, "an object");
  if (kind_of(handle) == HandleKind::device) return;
  last = std::move(slot.held);
  slot.handle = 0;
  if (slot.generation < last_generation)
    slot.next_free = std::exchange(all.first_free, static_cast<uint32_t>(handle));
}

gpulib_device device_handle(Context& context) {
  std::call_once(context.handle_made,
                 [&] { context.handle = add_handle(HandleKind::device, {nullptr, &context}); });
  return context.handle;
}

Context& find_device(gpulib_device device) {
  return device == 0 ? default_context() : *find_handle(HandleKind::device, device).context;
}

}  // namespace gpulib::api
