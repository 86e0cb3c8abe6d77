#pragma once

#include <map>
#include <string>

namespace gpulib {

/// Included before every source: what nvcc provides unasked and NVRTC does not.
inline constexpr const char* prelude_name = "gpulib_prelude.h";

/// The prelude, and stand-ins for the C and C++ headers that kernel files commonly include.
std::map<std::string, std::string> standard_headers();

}  // namespace gpulib
