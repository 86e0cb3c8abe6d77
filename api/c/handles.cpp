#include "api/c/handles.hpp"

#include <array>
#include <thread>

#include "core/runtime/registry.hpp"

namespace gpulib::api {
namespace {

// A handle is kind (4 bits), generation (28) and slot (32). A slot whose generations have run out
// is retired, so a stale handle never comes back to life.
constexpr int generation_shift = 32;
constexpr uint32_t last_generation = (1U << 28) - 1;

constexpr std::array kind_names = {"nothing",    "a device", "an array", "a module",
                                   "a function", "a stream", "an event", "pinned memory"};

/// There is no slot 0. Pages are never freed, so that they can be read without a lock, and exit
/// handlers can still free handles.
constexpr uint32_t page_slots = 1024, max_slots = 1U << 27;
std::array<std::atomic<Slot*>, max_slots / page_slots> pages;

Slot* slot_at(uint32_t number) {
  Slot* page = number > 0 && number < max_slots
                   ? pages[number / page_slots].load(std::memory_order_acquire)
                   : nullptr;
  return page ? page + number % page_slots : nullptr;
}

Slot& new_slot(Context& context) {
  static std::mutex growing;
  static uint32_t last = 0;
  const std::scoped_lock lock(growing);
  if (last + 1 == max_slots)
    fail(GPULIB_ERROR_MEMORY, "there are too many handles; the limit is {}", last);
  if (!slot_at(last + 1)) pages[(last + 1) / page_slots] = new Slot[page_slots];
  ++last;
  Slot& slot = pages[last / page_slots].load()[last % page_slots];
  slot.context = &context;
  slot.number = last;
  return slot;
}

Slot& take_slot(Context& context) {
  Slot* slot = slot_at(context.api.first_free_slot);
  if (!slot) return new_slot(context);
  context.api.first_free_slot = slot->next;
  return *slot;
}

gpulib_handle issue(Slot& slot, HandleKind kind) {
  const gpulib_handle handle = static_cast<uint64_t>(kind) << kind_shift |
                               uint64_t{++slot.generation} << generation_shift | slot.number;
  slot.handle.store(handle, std::memory_order_release);
  return handle;
}

void recycle(Slot& slot) {
  slot.array.reset();
  slot.object.reset();
  if (slot.generation < last_generation)
    slot.next = std::exchange(slot.context.load()->api.first_free_slot, slot.number);
}

[[noreturn]] void refuse(HandleKind kind, gpulib_handle handle, bool live) {
  const char* wanted = kind_names[static_cast<int>(kind)];
  if (handle == 0) fail(GPULIB_ERROR_HANDLE, "the handle is empty (0), and {} is needed", wanted);
  if (!live) {
    fail(GPULIB_ERROR_HANDLE, "the handle {:#x} is stale: it has been freed, or was never valid",
         handle);
  }
  fail(GPULIB_ERROR_HANDLE, "the handle {:#x} is {}, and {} is needed", handle,
       kind_names[static_cast<int>(kind_of(handle))], wanted);
}

}  // namespace

void Slot::lock() {
  while (busy.test_and_set(std::memory_order_acquire)) std::this_thread::yield();
}

Slot& find_slot(HandleKind kind, gpulib_handle handle) {
  Slot* slot = slot_at(static_cast<uint32_t>(handle));
  const bool live = slot && slot->handle.load(std::memory_order_acquire) == handle;
  if (!live || kind_of(handle) != kind) refuse(kind, handle, live);
  return *slot;
}

gpulib_handle add_handle(Array&& array) {
  Slot& slot = take_slot(array.context());
  slot.array.emplace(std::move(array));
  return issue(slot, HandleKind::array);
}

gpulib_handle add_handle(Context& context, HandleKind kind, std::shared_ptr<void> object) {
  Slot& slot = take_slot(context);
  slot.object = std::move(object);
  return issue(slot, kind);
}

void remove_handle(Slot& slot, bool keep) {
  {
    const std::scoped_lock lock(slot);
    slot.handle.store(0, std::memory_order_relaxed);
  }
  if (!keep) return recycle(slot);
  slot.next = std::exchange(slot.context.load()->api.first_kept_slot, slot.number);
}

void release_kept(Context& context) {
  while (Slot* slot = slot_at(context.api.first_kept_slot)) {
    context.api.first_kept_slot = slot->next;
    recycle(*slot);
  }
}

gpulib_device device_handle(Context& context) {
  // It has a slot of its own, so that asking for it does not wait for the device.
  std::call_once(context.api.handle_made,
                 [&] { context.api.handle = issue(new_slot(context), HandleKind::device); });
  return context.api.handle;
}

Context& find_device(gpulib_device device) {
  return device == 0 ? default_context() : context_of(HandleKind::device, device);
}

}  // namespace gpulib::api
