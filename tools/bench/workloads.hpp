// Inputs and expected results for the kernels in kernels/.
#pragma once

#include <functional>
#include <variant>

#include "api/support/client.hpp"

namespace gpulib::bench {

using Data = std::variant<std::vector<uint8_t>, std::vector<int32_t>, std::vector<uint32_t>,
                          std::vector<float>, std::vector<double>>;
using Argument = std::variant<int32_t, float, Data>;

struct Workload {
  gpulib_launch launch;
  std::vector<Argument> arguments;
  /// What the arguments at these positions hold after one launch.
  std::vector<std::pair<size_t, Data>> expected;
  /// The fraction of elements that may be wrong, where the result is chaotic.
  double outliers = 0;

  /// `download(position)` gives an argument's contents.
  bool is_right(const std::function<Data(size_t)>& download) const;
};

struct KernelCase {
  const char* name;
  /// Small inputs for a test, or large ones for timing.
  Workload (*make)(bool large);
};

const std::vector<KernelCase>& kernel_cases();

/// A workload on the default device.
class LoadedWorkload {
 public:
  LoadedWorkload(const Workload& workload, const std::string& module_path);
  void run() const;
  Data download(size_t position) const;

 private:
  const Workload& workload_;
  client::Handle function_;
  std::vector<client::Handle> arrays_;
  std::vector<gpulib_value> values_;
};

}  // namespace gpulib::bench
