#pragma once

#include <filesystem>

#include "core/device/device.hpp"

namespace gpulib {

/// Loads a plugin, checks its table and presents it through the C++ interfaces. `slots`
/// receives the names of the optional ones that it has.
std::unique_ptr<Backend> load_plugin(const std::filesystem::path& path,
                                     std::vector<std::string_view>& slots);

}  // namespace gpulib
