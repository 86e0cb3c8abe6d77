#pragma once

#include <vector>

#include "api/cudart/fat_binary.hpp"

namespace gpulib::cudart {

/// One module from the PTX of separately compiled files; nothing if the program has none.
std::optional<Ptx> link(std::vector<Ptx> parts);

}  // namespace gpulib::cudart
