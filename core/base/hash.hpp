#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace gpulib {

/// A 128-bit hash of a sequence of fields, long enough to stand for them.
struct Hash {
  uint64_t low = 0, high = 0;

  Hash& add(std::string_view bytes);
  Hash& add(uint64_t number) { return add_items(std::span<const uint64_t>(&number, 1)); }
  /// The items must have no padding.
  template <typename Range>
  Hash& add_items(const Range& items) {
    const auto bytes = std::as_bytes(std::span(items.data(), items.size()));
    return add({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  }

  std::string hex() const;
  auto operator<=>(const Hash&) const = default;
};

}  // namespace gpulib

template <>
struct std::hash<gpulib::Hash> {
  size_t operator()(const gpulib::Hash& value) const noexcept { return value.low; }
};
