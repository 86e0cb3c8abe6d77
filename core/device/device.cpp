#include "core/device/device.hpp"

#include <unistd.h>

#include <chrono>

namespace gpulib {
namespace {

class ClockEvent final : public Event {
 public:
  bool poll(bool /*wait*/) override { return true; }
  double milliseconds_since(Event& start) override {
    const auto elapsed = time_ - static_cast<ClockEvent&>(start).time_;
    return std::chrono::duration<double, std::milli>(elapsed).count();
  }

 private:
  std::chrono::steady_clock::time_point time_ = std::chrono::steady_clock::now();
};

}  // namespace

std::unique_ptr<Module> Device::load_module(int /*format*/, std::string_view /*image*/,
                                            const std::string& origin) {
  fail(GPULIB_ERROR_UNSUPPORTED, "cannot load {}: this backend runs no custom kernels", origin);
}

std::unique_ptr<Event> Device::record_event(Stream* /*stream*/) {
  return std::make_unique<ClockEvent>();
}

gpulib_device_properties in_process_properties(std::string_view name, int mode) {
  gpulib_device_properties properties{
      .name = {},
      .mode = mode,
      .host_addressable = 1,
      .compute_capability = 0,
      .processors = 1,
      .memory_bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE),
      .max_shared_bytes = 0,
      .max_threads_per_block = 1024,
      .max_block = {1024, 1024, 64},
      .max_grid = {INT32_MAX, 65535, 65535}};
  name.copy(properties.name, sizeof properties.name - 1);
  return properties;
}

}  // namespace gpulib
