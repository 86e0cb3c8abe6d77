// What every entry point does: check C arguments, lock the device, and hand back results.
#pragma once

#include "api/c/handles.hpp"
#include "core/base/numbers.hpp"
#include "core/ops/elementwise.hpp"

namespace gpulib::api {

/// The state of one call. It keeps the call's device locked, and so the objects on it alive.
class Call {
 public:
  Call() = default;
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  /// Locks the device. A call uses one device: meeting a second is an error that names both.
  Context& use(Context& context) { return &context == context_ ? context : open(context); }
  Context& device(gpulib_device device) { return use(find_device(device)); }
  /// The device of `*result` if that is given, and otherwise `device`.
  Context& device_for(gpulib_device device, const gpulib_array* result);

  template <typename T>
  T& find(HandleKind kind, gpulib_handle handle) {
    return *static_cast<T*>(slot(kind, handle).object.get());
  }
  const Array& array(gpulib_array handle) { return *slot(HandleKind::array, handle).array; }
  std::vector<Array> arrays(const gpulib_array* handles, int32_t count);
  Operand operand(const gpulib_value* value);
  /// An array, or a number made into one of this type.
  Array array_or_number(const gpulib_value* value, DType dtype);
  StreamPtr stream(gpulib_stream handle);

  /// Makes a new handle for `value`, or writes it through the array that `*result` names.
  void deliver(Array&& value, gpulib_array* result);
  /// Always makes a new handle.
  void publish(Array&& value, gpulib_array* handle);
  void free(gpulib_handle handle);

 private:
  Context& open(Context& context);
  Slot& slot(HandleKind kind, gpulib_handle handle) {
    Slot& found = find_slot(kind, handle);
    use(*found.context);
    // Another thread may have freed it while this one waited for the device.
    return found.handle == handle ? found : find_slot(kind, handle);
  }

  Context* context_ = nullptr;
};

/// Runs the body of an entry point, which takes a Call& or nothing.
template <typename Body>
gpulib_status entry(Body&& body) noexcept {
  const DefaultFloatingPoint mode;
  return to_status([&] {
    if constexpr (std::is_invocable_v<Body>) {
      body();
    } else {
      Call call;
      body(call);
    }
  });
}

/// Runs an entry point whose body returns the array for `result`.
template <typename Body>
gpulib_status produce(gpulib_array* result, Body&& body) noexcept {
  return entry([&](Call& call) { call.deliver(body(call), result); });
}

template <typename T>
T& required(T* pointer, std::string_view name) {
  if (!pointer) fail(GPULIB_ERROR_VALUE, "the pointer '{}' is null", name);
  return *pointer;
}

template <typename T>
std::span<const T> items(const T* pointer, int64_t count, std::string_view name) {
  if (count < 0) fail(GPULIB_ERROR_VALUE, "the count of '{}' is negative", name);
  if (count > 0) required(pointer, name);
  return {pointer, static_cast<size_t>(count)};
}

Dims dims(const int64_t* values, int32_t count, std::string_view name);
/// Also checks the extents.
Dims shape_of(const int64_t* extents, int32_t rank);
DType checked_dtype(gpulib_dtype dtype);
Scalar scalar_of(const gpulib_value* value);

}  // namespace gpulib::api
