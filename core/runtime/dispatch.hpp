// Runs array operations on a context's device or, where it lacks one, on `host`.
#pragma once

#include "core/runtime/context.hpp"

namespace gpulib {

void dispatch(Context& context, const gpulib_program_run& run);
void dispatch(Context& context, const gpulib_product& product);
void dispatch(Context& context, const gpulib_transform& transform);
void dispatch(Context& context, const gpulib_scan& scan);
void dispatch(Context& context, const gpulib_sorting& sorting);
void dispatch(Context& context, const gpulib_compaction& compaction);

}  // namespace gpulib
