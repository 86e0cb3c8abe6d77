#pragma once

#include <filesystem>

#include "core/base/nvrtc.hpp"

namespace gpulib {

/// CUDA C++ with its options, and its own headers as they were when it was made.
class Source {
 public:
  /// `path` is empty for text that came from no file.
  Source(std::string_view code, const std::filesystem::path& path,
         const std::vector<std::string>& options, int compute_capability);

  /// `instances` are kernels to instantiate, such as "k<double>".
  nvrtc::Result compile(const std::vector<std::string>& instances, bool machine_code) const;

  /// The compiler's spelling of the parameter list of each function pointer type, or nothing if
  /// one of them does not compile.
  std::optional<std::vector<std::string>> parameter_lists(
      const std::vector<std::string>& types) const;

 private:
  nvrtc::Request request_;
};

}  // namespace gpulib
