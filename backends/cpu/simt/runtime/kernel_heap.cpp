#include "backends/cpu/simt/runtime/kernel_heap.hpp"

#include <algorithm>

#include "core/base/numbers.hpp"

namespace gpulib::cpu::simt {

// CUDA's own default is 8 MiB; pages that are never used cost nothing here.
constexpr int64_t arena_bytes = int64_t{64} << 20;

void KernelHeap::prepare(Heap& heap) {
  if (arena_) return;
  arena_ = heap.allocate(arena_bytes);
  free_[arena_->address()] = arena_bytes;
}

Address KernelHeap::allocate(uint64_t bytes) {
  if (bytes > arena_bytes) return 0;
  bytes = round_up(std::max<int64_t>(static_cast<int64_t>(bytes), 1), 16);
  const std::scoped_lock lock(mutex_);
  const auto gap =
      std::ranges::find_if(free_, [&](const auto& range) { return range.second >= bytes; });
  if (gap == free_.end()) return 0;
  gap->second -= bytes;
  const Address address = gap->first + gap->second;
  if (gap->second == 0) free_.erase(gap);
  used_[address] = bytes;
  return address;
}

bool KernelHeap::free(Address address) {
  const std::scoped_lock lock(mutex_);
  auto block = used_.extract(address);
  if (!block) return false;
  const auto join_next = [&](auto range) {
    const auto next = std::next(range);
    if (next == free_.end() || range->first + range->second != next->first) return;
    range->second += next->second;
    free_.erase(next);
  };
  const auto gap = free_.insert(std::move(block)).position;
  join_next(gap);
  if (gap != free_.begin()) join_next(std::prev(gap));
  return true;
}

}  // namespace gpulib::cpu::simt
