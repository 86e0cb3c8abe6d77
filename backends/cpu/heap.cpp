#include "backends/cpu/heap.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "core/base/diagnostics.hpp"
#include "core/base/numbers.hpp"

namespace gpulib::cpu {
namespace {

constexpr int64_t alignment = 256, huge_page = int64_t{2} << 20;
// Large arrays start at different places in their pages, or all would compete for the same cache
// sets.
constexpr int64_t stagger_step = 4096 + 5 * alignment, stagger_count = 8;
constexpr int64_t checked_padding = 16384, max_quarantined_bytes = int64_t{256} << 20;

/// Eight sizes for each doubling, so that similar requests reuse each other's blocks.
int64_t size_class(int64_t bytes) {
  const auto step = static_cast<int64_t>(std::bit_floor<uint64_t>(bytes) / 8);
  return round_up(bytes, std::max(step, bytes >= huge_page ? huge_page : alignment));
}

std::byte* map_pages(size_t bytes, int flags) {
  void* memory =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  return static_cast<std::byte*>(memory);
}

void* obtain(int64_t bytes) {
  if (bytes < huge_page) {
    void* memory = std::aligned_alloc(alignment, bytes);
    return memory ? memory : throw std::bad_alloc();
  }
  std::byte* mapped = map_pages(bytes + huge_page, 0);
  const size_t lead = -address_of(mapped) % huge_page;
  if (lead > 0) munmap(mapped, lead);
  munmap(mapped + lead + bytes, huge_page - lead);
  madvise(mapped + lead, bytes, MADV_HUGEPAGE);
  return mapped + lead;
}

void give_back(void* memory, int64_t bytes) {
  if (bytes < huge_page) return std::free(memory);
  munmap(memory, bytes);
}

}  // namespace

class Heap::Allocation final : public Buffer {
 public:
  Allocation(Heap& heap, const Block& block)
      : Buffer(block.range.begin),
        heap_(heap),
        entry_(heap.live_.emplace(block.range.begin, block.range.end)),
        block_(block) {}

  ~Allocation() override {
    heap_.live_.erase(entry_);
    ++heap_.version_;
    if (block_.memory) heap_.retire(block_);
  }

 private:
  Heap& heap_;
  std::multimap<Address, Address>::iterator entry_;
  Block block_;
};

void Heap::retire(const Block& block) noexcept {
  if (!checking() || to_status([&] { quarantine_.push_back(block); }) != GPULIB_OK)
    return recycle(block);
  for (quarantined_bytes_ += block.bytes;
       quarantined_bytes_ > max_quarantined_bytes && quarantine_.size() > 1;
       quarantine_.pop_front()) {
    quarantined_bytes_ -= quarantine_.front().bytes;
    recycle(quarantine_.front());
  }
}

void Heap::recycle(const Block& block) noexcept {
  trim(max_cached_bytes_ - block.bytes);
  const bool kept = block.bytes <= max_cached_bytes_ &&
                    to_status([&] { cached_.emplace(block.bytes, block.memory); }) == GPULIB_OK;
  if (kept) {
    cached_bytes_ += block.bytes;
  } else {
    give_back(block.memory, block.bytes);
  }
}

bool Heap::was_freed(Address address) const {
  return std::ranges::any_of(quarantine_,
                             [&](const Block& block) { return block.range.holds(address, 1); });
}

std::unique_ptr<Buffer> Heap::allocate(int64_t bytes) {
  const int64_t padded = round_up(bytes, alignment) + (checking() ? checked_padding : alignment);
  const bool large = padded >= huge_page / 8;
  const int64_t block_bytes = size_class(padded + (large ? stagger_step * stagger_count : 0));
  void* block = nullptr;
  // The most recently freed block is the likeliest to be in a cache.
  if (auto found = cached_.upper_bound(block_bytes);
      found != cached_.begin() && (--found)->first == block_bytes) {
    block = found->second;
    cached_.erase(found);
    cached_bytes_ -= block_bytes;
  } else {
    block = obtain(block_bytes);
  }
  const Address address =
      address_of(block) + (large ? large_count_++ % stagger_count * stagger_step : 0);
  const Block made{{address, address + (checking() ? bytes : padded)}, block, block_bytes};
  try {
    return std::make_unique<Allocation>(*this, made);
  } catch (const std::bad_alloc&) {
    recycle(made);
    throw;
  }
}

std::unique_ptr<Buffer> Heap::adopt(Address address, int64_t bytes) {
  return std::make_unique<Allocation>(*this, Block{{address, address + bytes}, nullptr, 0});
}

Range Heap::find(Address address, uint64_t bytes) const {
  // Foreign ranges may overlap, so the nearest one is not the only candidate.
  for (auto entry = std::make_reverse_iterator(live_.upper_bound(address)); entry != live_.rend();
       ++entry) {
    if (const Range range{entry->first, entry->second}; range.holds(address, bytes)) return range;
  }
  return {};
}

void Heap::trim(int64_t keep_bytes) {
  while (cached_bytes_ > keep_bytes && !cached_.empty()) {
    const auto largest = std::prev(cached_.end());
    give_back(largest->second, largest->first);
    cached_bytes_ -= largest->first;
    cached_.erase(largest);
  }
}

Pages::Pages(size_t bytes) : data_(map_pages(bytes, MAP_NORESERVE)), size_(bytes) {}
Pages::~Pages() { munmap(data_, size_); }

}  // namespace gpulib::cpu
