#pragma once

#include "core/device/device.hpp"

namespace gpulib::cuda {

std::unique_ptr<Backend> make_backend();

}  // namespace gpulib::cuda
