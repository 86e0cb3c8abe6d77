#pragma once

#include <map>
#include <span>

#include "backends/cpu/simt/state.hpp"

namespace gpulib::cpu::simt {

class Worker;

/// Finds barriers that only part of a block reaches.
class Arrivals {
 public:
  void begin_launch() { paths_.clear(); }
  /// Call as these gangs are about to leave a barrier for the whole block. Throws the fault.
  void check(const Worker& worker, std::span<Gang> gangs);

 private:
  std::map<std::pair<int, int>, bool> paths_;  ///< answers of Plan::leads_to
};

}  // namespace gpulib::cpu::simt
