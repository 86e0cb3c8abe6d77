#pragma once

#include <map>
#include <mutex>

#include "backends/cpu/heap.hpp"

namespace gpulib::cpu::simt {

/// What malloc and free in a kernel use. Its records are out of kernels' reach. Thread-safe.
class KernelHeap {
 public:
  /// Call before launching a kernel that uses it.
  void prepare(Heap& heap);
  /// 0 if there is no room.
  Address allocate(uint64_t bytes);
  /// False if the address is not that of an allocation.
  bool free(Address address);
  bool owns(const Range& range) const { return arena_ && range.begin == arena_->address(); }
  /// Whether these bytes are within what one call of malloc asked for.
  bool holds(Address address, uint64_t bytes);

 private:
  std::mutex mutex_;
  std::unique_ptr<Buffer> arena_;
  std::map<Address, uint64_t> free_, used_;  ///< sizes by address; as asked for, for the used ones
};

}  // namespace gpulib::cpu::simt
