// Some libraries abort or spin when an allocation fails, so the room is tried before they run.
#pragma once

#include <cstdint>
#include <string_view>

namespace gpulib {

/// Whether the process could map this many more bytes now. No memory is touched.
bool has_headroom(int64_t bytes);
/// Otherwise it is GPULIB_ERROR_MEMORY. `task` is like "compiling with LLVM".
void require_headroom(int64_t bytes, std::string_view task);

}  // namespace gpulib
