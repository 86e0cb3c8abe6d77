// One operation of each family, as in tools/bench/arrays/families.py.
#pragma once

#include <functional>

#include "api/support/client.hpp"

namespace gpulib::cli {

/// Every length is odd, but for the FFTs'.
struct Inputs {
  explicit Inputs(int64_t size);

  int64_t n, side;
  client::Handle x, y, m, wide, z, k, u, index, mask, table, on_table, target, factor, signal,
      image;
};

struct Family {
  std::string_view name;
  /// An empty result means that it worked in place.
  client::Handle (*run)(Inputs&);
  int bytes_per_element = 0;  ///< for those that show the memory's speed
};

const std::vector<Family>& families();

}  // namespace gpulib::cli
