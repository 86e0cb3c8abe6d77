// NVIDIA's run-time compiler, loaded on first use.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/hash.hpp"

namespace gpulib::nvrtc {

struct Request {
  std::string source;
  std::string file_name;
  std::map<std::string, std::string> headers;  ///< by the name that includes them
  std::vector<std::string> options;
  std::vector<std::string> expressions;  ///< names to instantiate, such as "k<float>"
  int compute_capability = 0;            ///< lowered to the nearest that the compiler knows
  bool machine_code = false;             ///< a cubin instead of PTX
  /// Covers the files that the compiler will read. Without it, the result is not cached.
  std::optional<Hash> files = Hash();
};

struct Result {
  std::string image;
  std::vector<std::string> mangled_names;  ///< one for each expression
};

bool available();

/// 10 * major + minor.
int version();

/// Whether it can make machine code for this device.
bool knows(int compute_capability);

/// The Toolkit's header folders that exist.
std::vector<std::filesystem::path> include_folders();

/// Goes through the disk cache. A compiler error carries the compiler's log.
Result compile(const Request& request);

}  // namespace gpulib::nvrtc
