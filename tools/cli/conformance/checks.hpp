// The checks of `gpulib conform`. Each works on the default device, and throws if it fails.
#pragma once

#include <functional>
#include <random>

#include "api/support/client.hpp"

namespace gpulib::cli::conformance {

using namespace client;

struct Check {
  const char* slot;  ///< the optional one that it needs, or null
  const char* title;
  void (*run)();
};

struct Skip {
  std::string reason;
};

std::vector<Check> device_checks();
std::vector<Check> array_checks();

inline void expect(bool condition, const std::string& otherwise) {
  if (!condition) throw std::runtime_error(otherwise);
}

template <typename T>
std::vector<T> random_integers(size_t count, int lowest, int highest) {
  static std::minstd_rand generator;
  std::vector<T> values(count);
  for (T& value : values)
    value = static_cast<T>(lowest + static_cast<int>(generator() % (highest - lowest + 1)));
  return values;
}

}  // namespace gpulib::cli::conformance
