// Reads the containers in which nvcc stores a program's device code. Their layout is not
// documented, so nothing in one is trusted: any fault is a std::runtime_error.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace gpulib::cudart {

/// The whole container that starts here, by the size in its header.
std::string_view container_at(const void* start);

struct Ptx {
  std::string text;
  int architecture;  ///< 75 for compute_75
};

/// The newest PTX that a device of this compute capability can run, or else the oldest there is.
std::optional<Ptx> find_ptx(std::string_view container, int compute_capability);

}  // namespace gpulib::cudart
