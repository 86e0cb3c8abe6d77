// What every part of the extension uses: calls into the C API, and its objects as Python's.
#pragma once

#include <gpulib.h>
#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <boost/container/small_vector.hpp>
#include <memory>
#include <span>
#include <tuple>

template <>
struct nanobind::detail::type_caster<boost::container::small_vector<int64_t, 4>>
    : list_caster<boost::container::small_vector<int64_t, 4>, int64_t> {};

namespace gpulib::python {

namespace nb = nanobind;
using namespace nb::literals;
using Dims = boost::container::small_vector<int64_t, 4>;

/// Raises the gpulib.Error that is also the built-in exception for this status.
[[noreturn]] void raise(gpulib_status status, const std::string& message);

/// Drops the references that the library has finished with. It never does that itself, since
/// Python code could then run in the middle of one of its calls.
void release_finished_owners();

/// Any call may wait, if only for another thread's, so this one lets go of the GIL.
template <typename Function, typename... Args>
void call(Function function, const Args&... args) {
  const gpulib_status status = [&] {
    const nb::gil_scoped_release unlocked;
    return function(args...);
  }();
  if (status != GPULIB_OK) raise(status, gpulib_last_error());
  release_finished_owners();
}

/// Keeps the GIL unless the library announces a wait, as it does in the calls that this is for.
class QuickCall {
 public:
  QuickCall() { caller_.store(pthread_self(), std::memory_order_relaxed), current_ = this; }
  ~QuickCall() {
    saved_ ? PyEval_RestoreThread(saved_) : caller_.store(0, std::memory_order_relaxed);
  }
  QuickCall(const QuickCall&) = delete;
  QuickCall& operator=(const QuickCall&) = delete;

  static void before_waiting() {
    if (caller_.load(std::memory_order_relaxed) != pthread_self()) return;
    caller_.store(0, std::memory_order_relaxed);
    QuickCall& call = *current_;
    call.saved_ = PyEval_SaveThread();
  }

 private:
  // The one that has the GIL, and its thread. Thread-local variables would be slower.
  static inline QuickCall* current_;
  static inline std::atomic<pthread_t> caller_;
  PyThreadState* saved_ = nullptr;
};

template <typename Function, typename... Args>
void call_quickly(Function function, const Args&... args) {
  const gpulib_status status = (QuickCall(), function(args...));
  if (status != GPULIB_OK) raise(status, gpulib_last_error());
  release_finished_owners();
}

/// For a slot of a type, which must not throw.
template <typename Body>
PyObject* in_slot(Body body) noexcept try {
  return body().release().ptr();
} catch (nb::python_error& error) {
  error.restore();
  return nullptr;
} catch (const std::exception& error) {
  PyErr_SetString(PyExc_RuntimeError, error.what());
  return nullptr;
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

inline PyTypeObject* array_type;

/// Null unless the object is an Array.
inline const Array* as_array(nb::handle object) {
  return PyObject_TypeCheck(object.ptr(), array_type) && nb::inst_ready(object)
             ? nb::inst_ptr<Array>(object)
             : nullptr;
}

/// Quicker than nb::cast, which looks the type up.
inline nb::object to_object(Array array) {
  nb::object object = nb::inst_alloc(array_type);
  new (nb::inst_ptr<Array>(object)) Array(std::move(array));
  nb::inst_mark_ready(object);
  return object;
}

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

/// Likewise, for the functions that announce their waits.
template <typename Function, typename... Args>
nb::object make_quickly(Function function, const Args&... args) {
  gpulib_array result = 0;
  call_quickly(function, args..., &result);
  return to_object(Array(result));
}

/// From an integer or an iterable of integers.
Dims to_dims(nb::handle given);

/// Null for None, and never null for a list, even an empty one.
inline const int64_t* listed(const std::optional<Dims>& values) {
  static constexpr int64_t none = 0;
  return !values ? nullptr : values->empty() ? &none : values->data();
}

inline size_t count_of(const std::optional<Dims>& values) { return values ? values->size() : 0; }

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
void bind_methods(nb::module_& module, nb::class_<Array>& array);
void bind_operations(nb::module_& module, nb::class_<Array>& array);
void bind_subscripts(nb::class_<Array>& array);
void bind_functions(nb::module_& module);
void bind_exchange(nb::module_& module);
void bind_kernels(nb::module_& module);

}  // namespace gpulib::python
