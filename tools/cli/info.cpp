#include <print>

#include "api/support/client.hpp"
#include "tools/cli/commands.hpp"

namespace gpulib::cli {
namespace {

using namespace client;

void print_device(const std::string& name, gpulib_device chosen) {
  gpulib_device device = 0;
  if (gpulib_open_device(name.c_str(), &device) != GPULIB_OK)
    return std::print("  {}  cannot be opened: {}\n", name, gpulib_last_error());
  const gpulib_device_properties properties = device_info(device).properties;
  std::print("  {}  {}, mode {}, {} processors, {:.1f} GiB{}\n", name, properties.name,
             properties.mode, properties.processors,
             static_cast<double>(properties.memory_bytes) / (1 << 30),
             device == chosen ? "  [chosen]" : "");
}

}  // namespace

void info() {
  // A bad choice is reported after the list, which is what the user needs to make a better one.
  gpulib_device chosen = 0;
  const bool is_usable = gpulib_open_device(nullptr, &chosen) == GPULIB_OK;
  const std::string problem = gpulib_last_error();

  std::print("gpulib {}\n", query<const char*>(gpulib_version));
  for (int i = 0; i < query<int32_t>(gpulib_count_backends); ++i) {
    const auto backend = query<gpulib_backend_info>(gpulib_get_backend_info, i);
    std::print("{} ({})\n", *backend.name ? backend.name : "plugin folder",
               *backend.path ? backend.path : "built in");
    if (*backend.failure) std::print("  not available: {}\n", backend.failure);
    for (int64_t index = 0; index < backend.device_count; ++index)
      print_device(std::format("{}:{}", backend.name, index), chosen);
  }
  if (!is_usable) throw std::runtime_error(problem);
}

}  // namespace gpulib::cli
