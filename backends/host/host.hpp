// The array operations as plain loops: the reference for other backends, and their fallback.
#pragma once

#include "core/device/device.hpp"

namespace gpulib::host {

void interpret(const gpulib_program_run& run);
void multiply(const gpulib_product& product);
void transform(const gpulib_transform& transform);

}  // namespace gpulib::host
