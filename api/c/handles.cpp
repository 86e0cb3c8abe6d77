#include "api/c/handles.hpp"

#include <array>
#include <bit>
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

/// Page n has the slots whose number is n bits long; there is no slot 0. Pages are never freed, so
/// that they can be read without a lock, and exit handlers can still free handles.
std::array<std::atomic<Slot*>, 33> pages;

Slot* slot_at(uint32_t number) {
  Slot* page = pages[std::bit_width(number)].load(std::memory_order_acquire);
  return page ? page + (number - std::bit_floor(number)) : nullptr;
}

uint32_t new_slot(Context& context) {
  static std::mutex growing;
  static uint32_t last = 0;
  const std::scoped_lock lock(growing);
  if (last == UINT32_MAX) fail(GPULIB_ERROR_MEMORY, "there are too many handles");
  if (std::has_single_bit(last + 1)) pages[std::bit_width(last + 1)] = new Slot[last + 1];
  slot_at(++last)->context = &context;
  return last;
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

gpulib_handle add_handle(Context& context, HandleKind kind, std::shared_ptr<void> object) {
  uint32_t& first_free = context.api.first_free_slot;
  const uint32_t number = first_free != 0 ? first_free : new_slot(context);
  Slot& slot = *slot_at(number);
  first_free = slot.next_free;
  slot.object = std::move(object);
  const gpulib_handle handle = static_cast<uint64_t>(kind) << kind_shift |
                               uint64_t{++slot.generation} << generation_shift | number;
  slot.handle.store(handle, std::memory_order_release);
  return handle;
}

std::shared_ptr<void> remove_handle(gpulib_handle handle) {
  Slot& slot = find_slot(kind_of(handle), handle);
  if (slot.generation < last_generation) {
    slot.next_free =
        std::exchange(slot.context.load()->api.first_free_slot, static_cast<uint32_t>(handle));
  }
  const std::scoped_lock lock(slot);
  slot.handle.store(0, std::memory_order_relaxed);
  return std::move(slot.object);
}

gpulib_device device_handle(Context& context) {
  // It has a slot of its own, so that asking for it does not wait for the device.
  std::call_once(context.api.handle_made, [&] {
    const uint32_t number = new_slot(context);
    context.api.handle = static_cast<uint64_t>(HandleKind::device) << kind_shift | number;
    slot_at(number)->handle = context.api.handle;
  });
  return context.api.handle;
}

Context& find_device(gpulib_device device) {
  return device == 0 ? default_context() : context_of(HandleKind::device, device);
}

}  // namespace gpulib::api
