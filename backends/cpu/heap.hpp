#pragma once

#include <deque>
#include <map>

#include "core/device/device.hpp"

namespace gpulib::cpu {

struct Range {
  Address begin = 0, end = 0;
  bool holds(Address address, uint64_t bytes) const {
    return address >= begin && address <= end && bytes <= end - address;
  }
};

/// The device's memory. It keeps freed blocks, because fresh pages cost more than most operations,
/// and knows what is allocated, so that kernels can be confined to that.
class Heap {
 public:
  explicit Heap(int64_t max_cached_bytes) : max_cached_bytes_(max_cached_bytes) {}

  /// Aligned to 256 bytes and followed by at least as many of padding.
  std::unique_ptr<Buffer> allocate(int64_t bytes);
  std::unique_ptr<Buffer> adopt(Address address, int64_t bytes);

  /// An allocation that holds these bytes; empty if there is none. Its padding is part of it,
  /// unless GPULIB_CHECK is on.
  Range find(Address address, uint64_t bytes) const;
  /// Known only when checking, which keeps the latest freed blocks out of use.
  bool was_freed(Address address) const;
  /// Changes whenever a range that `find` gave may have stopped being valid.
  uint64_t version() const { return version_; }

  int64_t cached_bytes() const { return cached_bytes_; }
  void trim(int64_t keep_bytes = 0);

 private:
  class Allocation;
  struct Block {
    Range range;
    void* memory;  ///< null for foreign memory
    int64_t bytes;
  };

  void retire(const Block& block) noexcept;
  void recycle(const Block& block) noexcept;

  std::multimap<Address, Address> live_;
  std::multimap<int64_t, void*> cached_;
  std::deque<Block> quarantine_;
  int64_t quarantined_bytes_ = 0;
  int64_t cached_bytes_ = 0, max_cached_bytes_;
  uint64_t version_ = 1;
  unsigned large_count_ = 0;
};

/// Zeroed pages that take no memory until they are touched.
class Pages {
 public:
  explicit Pages(size_t bytes);
  ~Pages();
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  std::byte* data() const { return data_; }
  size_t size() const { return size_; }

 private:
  std::byte* data_;
  size_t size_;
};

}  // namespace gpulib::cpu
