#include "backends/cpu/simt/runtime/kernel_heap.hpp"

#include <algorithm>

#include "core/base/diagnostics.hpp"
#include "core/base/numbers.hpp"

namespace gpulib::cpu::simt {

// CUDA's own default is 8 MiB; pages that are never used cost nothing here.
constexpr int64_t arena_bytes = int64_t{64} << 20;

static uint64_t footprint(uint64_t bytes) {
  return round_up(static_cast<int64_t>(bytes) + (checking() ? 16 : bytes == 0), 16);
}

void KernelHeap::prepare(Heap& heap) {
  if (arena_) return;
  arena_ = heap.allocate(arena_bytes);
  free_[arena_->address()] = arena_bytes;
}

Address KernelHeap::allocate(uint64_t wanted) {
  if (wanted > arena_bytes) return 0;
  const uint64_t bytes = footprint(wanted);
  const std::scoped_lock lock(mutex_);
  const auto gap =
      std::ranges::find_if(free_, [&](const auto& range) { return range.second >= bytes; });
  if (gap == free_.end()) return 0;
  gap->second -= bytes;
  const Address address = gap->first + gap->second;
  if (gap->second == 0) free_.erase(gap);
  used_[address] = wanted;
  return address;
}

bool KernelHeap::holds(Address address, uint64_t bytes) {
  const std::scoped_lock lock(mutex_);
  const auto after = used_.upper_bound(address);
  if (after == used_.begin()) return false;
  const auto& [start, size] = *std::prev(after);
  return Range{start, start + size}.holds(address, bytes);
}

bool KernelHeap::free(Address address) {
  const std::scoped_lock lock(mutex_);
  auto block = used_.extract(address);
  if (!block) return false;
  block.mapped() = footprint(block.mapped());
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
