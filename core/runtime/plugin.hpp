#pragma once

#include <filesystem>

#include "core/device/device.hpp"

namespace gpulib {

/// Loads a plugin, checks its table and presents it through the C++ interfaces.
std::unique_ptr<Backend> load_plugin(const std::filesystem::path& path);

}  // namespace gpulib
