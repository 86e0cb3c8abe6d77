#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace gpulib {

/// A library loaded at run time. It is never unloaded, since its threads may outlive any owner.
class SharedLibrary {
 public:
  /// Loads the first candidate that loads. A bare file name is found as the system's loader finds
  /// it, never in the working directory. The error gives the loader's reason.
  explicit SharedLibrary(const std::vector<std::filesystem::path>& candidates);

  /// Null if the library lacks the symbol.
  void* find(const std::string& symbol) const;

  template <typename Function>
  void bind(Function*& function, const std::string& symbol) const {
    function = reinterpret_cast<Function*>(require(symbol));
  }

  std::filesystem::path location() const;

 private:
  void* require(const std::string& symbol) const;

  struct Handle;
  Handle* handle_ = nullptr;
};

/// The shared object or program that this code is linked into.
std::filesystem::path own_location();

/// Where a library of the CUDA Toolkit may be, for each of its file names in turn.
std::vector<std::filesystem::path> toolkit_candidates(const std::vector<std::string>& file_names);

}  // namespace gpulib
