#pragma once

#include "core/device/device.hpp"

namespace gpulib::cpu {

std::unique_ptr<Backend> make_backend();

}  // namespace gpulib::cpu
