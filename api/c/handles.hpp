// The table behind the C API's handles. Thread-safe.
#pragma once

#include "core/runtime/context.hpp"
#include "gpulib.h"

namespace gpulib::api {

enum class HandleKind : uint8_t { none, device, array, module, function, stream, event, pinned };

/// An object in the table. Copies keep it alive, so it may be freed while another thread uses it.
template <typename T>
struct Held {
  std::add_lvalue_reference_t<T> operator*() const { return *object; }
  T* operator->() const { return object.get(); }

  std::shared_ptr<T> object;
  Context* context = nullptr;
};

gpulib_handle add_handle(HandleKind kind, Held<void> held);
/// An empty, stale or wrong handle is an error.
Held<void> find_handle(HandleKind kind, gpulib_handle handle);
void remove_handle(gpulib_handle handle);
HandleKind kind_of(gpulib_handle handle);

/// The object is destroyed with its context locked, on whichever thread lets go of it last.
template <typename T, typename... Args>
std::shared_ptr<T> make_guarded(Context& context, Args&&... args) {
  return {new T(std::forward<Args>(args)...), [&context](T* object) {
            const std::scoped_lock lock(context.mutex);
            delete object;
          }};
}

template <typename T>
Held<T> find_as(HandleKind kind, gpulib_handle handle) {
  Held<void> held = find_handle(kind, handle);
  return {std::static_pointer_cast<T>(std::move(held.object)), held.context};
}

gpulib_device device_handle(Context& context);
/// 0 is the default device.
Context& find_device(gpulib_device device);

}  // namespace gpulib::api
