// Finds backends and opens their devices. Thread-safe; what it returns lives as long as the
// process.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "core/runtime/context.hpp"

namespace gpulib {

struct BackendEntry {
  std::string name;
  std::string path;                     ///< empty for `host`
  std::string failure;                  ///< why it cannot be used, if it cannot
  std::vector<std::string_view> slots;  ///< as for gpulib_has_slot
  int device_count = 0;
  std::unique_ptr<Backend> backend;
  std::map<int, std::unique_ptr<Context>> contexts;
};

/// Plugins in search order, and then `host`.
int backend_count();
/// Loads the backend if that has not been tried.
const BackendEntry& backend_at(int index);

bool has_slot(const Context& context, std::string_view slot);

/// `choice` is as GPULIB_BACKEND documents; when empty, that variable's value is used.
Context& open_context(std::string_view choice);

/// The default context is opened from GPULIB_BACKEND on first use.
Context& default_context();
void set_default_context(Context& context);

/// Ends the kernels that are running, where a backend can. Safe in a signal handler.
void cancel_kernels() noexcept;

}  // namespace gpulib
