// C++ conveniences over the C API, for the bindings, the tools and the tests.
#pragma once

#include <gpulib.h>

#include <array>
#include <chrono>
#include <complex>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace gpulib::client {

using Shape = std::vector<int64_t>;

struct Failure : std::runtime_error {
  explicit Failure(gpulib_status code) : std::runtime_error(gpulib_last_error()), status(code) {}
  gpulib_status status;
};

inline void check(gpulib_status status) {
  if (status != GPULIB_OK) throw Failure(status);
}

/// Owns a handle of any kind.
class Handle {
 public:
  Handle() = default;
  Handle(Handle&& other) noexcept : handle_(std::exchange(other.handle_, 0)) {}
  Handle& operator=(Handle other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Handle() { gpulib_free(handle_); }

  operator gpulib_handle() const { return handle_; }
  gpulib_handle* out() { return &handle_; }
  gpulib_handle release() { return std::exchange(handle_, 0); }

 private:
  gpulib_handle handle_ = 0;
};

/// Calls a function whose last parameter receives a handle.
template <typename Function, typename... Args>
Handle make(Function function, const Args&... args) {
  Handle result;
  check(function(args..., result.out()));
  return result;
}

/// Calls a function whose last parameter receives a T.
template <typename T, typename Function, typename... Args>
T query(Function function, const Args&... args) {
  T result{};
  check(function(args..., &result));
  return result;
}

template <typename T>
constexpr gpulib_dtype dtype_of() {
  if constexpr (std::is_integral_v<T>) {
    return (std::is_signed_v<T> ? GPULIB_INT8 : GPULIB_UINT8) + __builtin_ctz(sizeof(T));
  } else {
    return (std::is_floating_point_v<T> ? GPULIB_FLOAT32 : GPULIB_COMPLEX64 - 1) +
           __builtin_ctz(sizeof(T) / 4);
  }
}

/// A vector, unless a shape is given.
template <typename T>
Handle put(const std::vector<T>& data, Shape shape = {}, gpulib_device device = 0) {
  if (shape.empty()) shape = {std::ssize(data)};
  return make(gpulib_put, device, data.data(), dtype_of<T>(), std::ssize(shape), shape.data(),
              GPULIB_ROW_MAJOR);
}

template <typename T>
Handle zeros(const Shape& shape) {
  return make(gpulib_zeros, 0, dtype_of<T>(), std::ssize(shape), shape.data());
}

template <typename T>
std::vector<T> get(gpulib_array array) {
  const auto info = query<gpulib_array_info>(gpulib_get_array_info, array);
  if (info.dtype != dtype_of<T>())
    throw std::logic_error("the array has element type " + std::to_string(info.dtype));
  std::vector<T> data(info.size);
  check(gpulib_get(array, data.data(), info.size * sizeof(T), GPULIB_ROW_MAJOR));
  return data;
}

/// From an array, a number, or any struct's bytes, which must outlive the result.
template <typename T>
gpulib_value value(const T& given) {
  if constexpr (std::is_same_v<T, gpulib_value>) {
    return given;
  } else if constexpr (std::is_same_v<T, Handle>) {
    return {.kind = GPULIB_VALUE_ARRAY, .array = given};
  } else if constexpr (std::is_integral_v<T>) {
    return {.kind = GPULIB_VALUE_INTEGER, .integer = static_cast<int64_t>(given)};
  } else if constexpr (std::is_floating_point_v<T>) {
    return {.kind = GPULIB_VALUE_REAL, .real = given};
  } else {
    return {.kind = GPULIB_VALUE_BYTES, .bytes = &given, .size = sizeof given};
  }
}

/// An element-wise operation by name.
template <typename... Operands>
Handle operate(const char* name, const Operands&... operands) {
  const std::array values = {value(operands)...};
  return make(gpulib_apply, query<int32_t>(gpulib_find_operation, name), values.data(),
              std::ssize(values));
}

inline Handle load_module(const std::string& code, const std::vector<const char*>& options = {}) {
  return make(gpulib_load_module, 0, code.data(), std::ssize(code), options.data(),
              std::ssize(options));
}

inline Handle load_module_file(const std::string& path,
                               const std::vector<const char*>& options = {}) {
  return make(gpulib_load_module_file, 0, path.c_str(), options.data(), std::ssize(options));
}

inline Handle load_function(gpulib_module module, const char* name = nullptr,
                            const char* prototype = nullptr) {
  return make(gpulib_load_function, module, name, prototype);
}

/// Missing dimensions are 1.
inline gpulib_launch launch_shape(Shape grid, Shape block, int64_t shared_bytes = 0) {
  grid.resize(3, 1);
  block.resize(3, 1);
  return {{grid[0], grid[1], grid[2]}, {block[0], block[1], block[2]}, shared_bytes};
}

template <typename... Args>
void execute(gpulib_function function, const gpulib_launch& shape, const Args&... args) {
  const std::array<gpulib_value, sizeof...(Args)> values = {value(args)...};
  check(gpulib_execute_function(function, &shape, values.data(), std::ssize(values), 0));
}

inline void synchronize() { check(gpulib_synchronize(0, nullptr, 0)); }
inline int64_t counter(gpulib_counter which) { return query<int64_t>(gpulib_get_counter, which); }
inline gpulib_device_info device_info(gpulib_device device = 0) {
  return query<gpulib_device_info>(gpulib_get_device_info, device);
}

/// Wall-clock time.
template <typename Work>
double milliseconds(Work&& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

}  // namespace gpulib::client
