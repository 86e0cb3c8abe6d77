#pragma once

#include <list>
#include <unordered_map>
#include <utility>

#include "core/base/hash.hpp"

namespace gpulib {

/// Keeps the most recently used values. Not thread-safe.
template <typename Value>
class LruCache {
 public:
  explicit LruCache(size_t capacity) : capacity_(capacity) {}

  /// The reference lasts until the value is evicted.
  template <typename Make>
  Value& get(const Hash& key, Make&& make) {
    if (const auto found = index_.find(key); found != index_.end()) {
      entries_.splice(entries_.begin(), entries_, found->second);
      return found->second->second;
    }
    if (entries_.size() >= capacity_) {
      index_.erase(entries_.back().first);
      entries_.pop_back();
    }
    entries_.emplace_front(key, make());
    index_.emplace(key, entries_.begin());
    return entries_.front().second;
  }

  size_t size() const { return entries_.size(); }

  void clear() {
    index_.clear();
    entries_.clear();
  }

 private:
  using Entries = std::list<std::pair<Hash, Value>>;
  size_t capacity_;
  Entries entries_;
  std::unordered_map<Hash, typename Entries::iterator> index_;
};

}  // namespace gpulib
