// The table behind the C API's handles. A handle is made, used and freed under its device's lock,
// so a call takes that one lock however many handles it is given.
#pragma once

#include <atomic>

#include "core/array/array.hpp"
#include "gpulib.h"

namespace gpulib::api {

enum class HandleKind : uint8_t { none, device, array, module, function, stream, event, pinned };

/// A place in the table. It stays at one address and with one device for the life of the process.
struct Slot {
  /// With these, a slot can be read while its device is busy.
  void lock();
  void unlock() { busy.clear(std::memory_order_release); }

  std::atomic<gpulib_handle> handle = 0;
  std::atomic<Context*> context = nullptr;
  std::optional<Array> array;    ///< in place, since arrays come and go most often
  std::shared_ptr<void> object;  ///< of any other kind
  uint32_t number = 0, generation = 0, next = 0;
  std::atomic_flag busy;
};

constexpr int kind_shift = 60;
inline HandleKind kind_of(gpulib_handle handle) {
  return static_cast<HandleKind>(handle >> kind_shift & 7);
}

/// An empty, stale or wrong handle is an error. The answer holds while the caller has the slot's
/// lock or its device's.
Slot& find_slot(HandleKind kind, gpulib_handle handle);
inline Context& context_of(HandleKind kind, gpulib_handle handle) {
  return *find_slot(kind, handle).context;
}

/// These need the device's lock.
gpulib_handle add_handle(Array&& array);
gpulib_handle add_handle(Context& context, HandleKind kind, std::shared_ptr<void> object);
/// With `keep`, the object and its slot last until release_kept.
void remove_handle(Slot& slot, bool keep);
void release_kept(Context& context);

/// Returns `look(slot)` without waiting for the device. `look` must be brief.
template <typename Look>
auto peek(HandleKind kind, gpulib_handle handle, Look look) {
  const std::scoped_lock lock(find_slot(kind, handle));
  return look(find_slot(kind, handle));
}

/// An object that is used outside its device's lock, and so may be freed meanwhile.
template <typename T>
struct Held {
  T& operator*() const { return *object; }
  T* operator->() const { return object.get(); }

  std::shared_ptr<T> object;
  Context* context = nullptr;
};

/// For objects that can be held: they are destroyed with their device locked, on whichever thread
/// lets go of them last.
template <typename T, typename... Args>
std::shared_ptr<T> make_guarded(Context& context, Args&&... args) {
  return {new T(std::forward<Args>(args)...), [&context](T* object) {
            const std::scoped_lock lock(context.mutex);
            delete object;
          }};
}

template <typename T>
Held<T> hold(HandleKind kind, gpulib_handle handle) {
  return peek(kind, handle, [](const Slot& slot) {
    return Held<T>{std::static_pointer_cast<T>(slot.object), slot.context};
  });
}

gpulib_device device_handle(Context& context);
/// 0 is the default device.
Context& find_device(gpulib_device device);

}  // namespace gpulib::api
