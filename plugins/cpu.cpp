#include "backends/cpu/backend.hpp"
#include "plugins/adapter.hpp"

const gpulib_plugin* gpulib_plugin_entry(const gpulib_services* services) {
  return gpulib::export_backend(gpulib::cpu::make_backend, *services);
}
