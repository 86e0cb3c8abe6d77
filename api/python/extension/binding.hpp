// What every part of the extension uses: calls into the C API, and its objects as Python's.
#pragma once

#include <gpulib.h>
#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <memory>
#include <span>
#include <tuple>

namespace gpulib::python {

namespace nb = nanobind;
using namespace nb::literals;
using Dims = std::vector<int64_t>;

/// Raises the gpulib.Error that is also the built-in exception for this status.
[[noreturn]] void raise(gpulib_status status, const std::string& message);

/// Drops the references that the library has finished with. It never does that itself, since
/// Python code could then run in the middle of one of its calls.
void release_finished_owners();

/// Any call may wait, if only for another thread's, so none holds the GIL.
template <typename Function, typename... Args>
void call(Function function, const Args&... args) {
  const gpulib_status status = [&] {
    const nb::gil_scoped_release unlocked;
    return function(args...);
  }();
  if (status != GPULIB_OK) raise(status, gpulib_last_error());
  release_finished_owners();
}

template <typename T, typename Function, typename... Args>
T query(Function function, const Args&... args) {
  T result{};
  call(function, args..., &result);
  return result;
}

class Handle {
 public:
  explicit Handle(gpulib_handle handle) : handle_(handle) {}
  Handle(Handle&& other) noexcept : handle_(std::exchange(other.handle_, 0)) {}
  ~Handle();
  operator gpulib_handle() const { return handle_; }

 private:
  gpulib_handle handle_;
};

struct Array : Handle {
  using Handle::Handle;
  gpulib_array_info info() const;
};

struct Device {
  gpulib_device handle;
  gpulib_device_info info() const {
    return query<gpulib_device_info>(gpulib_get_device_info, handle);
  }
};

/// None is the default device, and a string is as for GPULIB_BACKEND.
gpulib_device to_device(nb::handle device);

/// Calls a function whose last parameter receives an array.
template <typename Function, typename... Args>
Array make(Function function, const Args&... args) {
  return Array(query<gpulib_array>(function, args...));
}

nb::object from_dtype(gpulib_dtype dtype);
/// None is GPULIB_NO_DTYPE.
gpulib_dtype to_dtype(nb::handle dtype);

/// False unless the object is an Array or one of Python's own numbers.
bool to_value(nb::handle object, gpulib_value& value);
gpulib_value to_value(nb::handle object);

/// Something in the package's Python code.
nb::object python_part(const char* module, const char* name);

void bind_errors(nb::module_& module);
void bind_devices(nb::module_& module);
void bind_array(nb::module_& module, nb::class_<Array>& array);
void bind_operations(nb::module_& module, nb::class_<Array>& array);
void bind_functions(nb::module_& module);
void bind_exchange(nb::module_& module);
void bind_kernels(nb::module_& module);

}  // namespace gpulib::python
