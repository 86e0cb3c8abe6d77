#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace gpulib::cli {

struct Executable {
  std::vector<std::string> libraries;
  bool has_device_code = false;
  bool has_rpath = false;  ///< of the old kind, which outranks LD_LIBRARY_PATH
};

/// Empty for anything that is not a well-formed 64-bit ELF file, such as a script.
Executable read_executable(const std::filesystem::path& path);

}  // namespace gpulib::cli
