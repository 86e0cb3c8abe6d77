#pragma once

#include "core/device/device.hpp"

namespace gpulib {

/// The C table for a backend written against the C++ interfaces. Once per plugin.
const gpulib_plugin* export_backend(std::unique_ptr<Backend> (*make_backend)(),
                                    const gpulib_services& services) noexcept;

}  // namespace gpulib
