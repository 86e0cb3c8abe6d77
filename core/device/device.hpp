// What a backend implements. gpulib_plugin.h is the same interface in C, and states the contract
// of each call. Failures are thrown as Error.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"
#include "gpulib_plugin.h"

namespace gpulib {

using Address = gpulib_address;

inline Address address_of(const void* pointer) { return reinterpret_cast<Address>(pointer); }

template <typename T = std::byte>
T* pointer_to(Address address) {
  return reinterpret_cast<T*>(address);
}

/// Base of the interfaces: owned through a pointer and never copied.
class Interface {
 public:
  Interface() = default;
  Interface(const Interface&) = delete;
  Interface& operator=(const Interface&) = delete;
  virtual ~Interface() = default;
};

/// Owns a range of addresses.
class Buffer : public Interface {
 public:
  explicit Buffer(Address address) : address_(address) {}
  Address address() const { return address_; }

 private:
  Address address_;
};

/// An ordered queue of work. A null Stream* is the device's default stream.
class Stream : public Interface {};

/// A point in a stream.
class Event : public Interface {
 public:
  /// Whether the point has been reached, after waiting for that if `wait`.
  virtual bool poll(bool wait) = 0;
  /// Both events belong to one device and have been reached.
  virtual double milliseconds_since(Event& start) = 0;
};

class Function : public Interface {
 public:
  virtual gpulib_function_properties properties() const = 0;
  virtual void launch(const gpulib_launch& launch, void* const* arguments, Stream* stream) = 0;
};

struct Variable {
  Address address;
  int64_t bytes;
};

class Module : public Interface {
 public:
  virtual std::unique_ptr<Function> load_function(const std::string& name) = 0;
  virtual Variable find_variable(const std::string& name) = 0;
  /// For binary formats only; core reads PTX itself.
  virtual gpulib_kernel_description describe_kernel(int /*index*/) { return {}; }
};

class Device : public Interface {
 public:
  const gpulib_device_properties& properties() const { return properties_; }
  unsigned features() const { return features_; }
  bool has(unsigned feature) const { return (features_ & feature) != 0; }

  /// `foreign` is the address of GPULIB_MEMORY_FOREIGN.
  virtual std::unique_ptr<Buffer> create_buffer(int kind, int64_t bytes, Address foreign) = 0;
  virtual void upload(Address to, const void* from, int64_t bytes, Stream* stream, bool wait) = 0;
  virtual void download(void* to, Address from, int64_t bytes, Stream* stream, bool wait) = 0;
  virtual void copy(Address to, Address from, int64_t bytes, Stream* stream) = 0;
  virtual gpulib_memory_usage memory_usage() { return {properties_.memory_bytes, 0, 0}; }
  virtual void trim() {}
  virtual void cancel() noexcept {}

  // Each returns false, having done nothing, if the device lacks the operation.
  virtual bool run(const gpulib_program_run& /*run*/) { return false; }
  virtual bool run(const gpulib_product& /*product*/) { return false; }
  virtual bool run(const gpulib_transform& /*transform*/) { return false; }
  virtual bool run(const gpulib_scan& /*scan*/) { return false; }
  virtual bool run(const gpulib_sorting& /*sorting*/) { return false; }
  virtual bool run(const gpulib_compaction& /*compaction*/) { return false; }

  /// Called only with a format that the backend declares.
  virtual std::unique_ptr<Module> load_module(int format, std::string_view image,
                                              const std::string& origin);

  // The defaults suit a device whose calls finish their work before they return.
  virtual std::unique_ptr<Stream> create_stream() { return std::make_unique<Stream>(); }
  virtual void synchronize(Stream* /*stream*/) {}
  virtual std::unique_ptr<Event> record_event(Stream* stream);
  virtual void await_event(Stream* /*stream*/, Event& /*event*/) {}

 protected:
  gpulib_device_properties properties_{};
  unsigned features_ = 0;
};

class Backend : public Interface {
 public:
  /// Throws, saying why, if the backend cannot work on this machine.
  virtual int count_devices() = 0;
  virtual std::unique_ptr<Device> open_device(int index) = 0;
  virtual unsigned module_formats() const { return 0; }
};

/// The built-in backend, defined in backends/host.
std::unique_ptr<Backend> make_host_backend();

/// Properties of a device that computes in this process's memory, with CUDA's launch limits.
gpulib_device_properties in_process_properties(std::string_view name, int mode);

}  // namespace gpulib
