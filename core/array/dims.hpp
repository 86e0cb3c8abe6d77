#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <memory>

namespace gpulib {

/// A vector of extents, strides or axes. Every operation makes, copies and compares several, and
/// with Boost's small_vector that was a third of the cost of queuing a reduction.
class Dims {
 public:
  using value_type = int64_t;

  Dims() = default;
  explicit Dims(size_t count, int64_t value = 0) { resize(count, value); }
  template <std::random_access_iterator Iterator>
  Dims(Iterator first, Iterator last) : Dims(last - first) {
    for (int64_t& word : *this) word = *first++;
  }
  Dims(std::initializer_list<int64_t> words) : Dims(words.begin(), words.end()) {}
  Dims(const Dims& other) { *this = other; }

  Dims& operator=(const Dims& other) {
    if (far_ || other.far_) [[unlikely]]
      return assign_far(other);
    // Word by word: a wider read of words just written stalls the processor.
    for (size_t i = 0; i < near_size; ++i) near_[i] = other.near_[i];
    size_ = other.size_;
    return *this;
  }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  int64_t* data() { return far_ ? far_.get() : near_.data(); }
  const int64_t* data() const { return far_ ? far_.get() : near_.data(); }
  int64_t* begin() { return data(); }
  const int64_t* begin() const { return data(); }
  int64_t* end() { return data() + size_; }
  const int64_t* end() const { return data() + size_; }
  int64_t& operator[](size_t i) { return data()[i]; }
  const int64_t& operator[](size_t i) const { return data()[i]; }
  int64_t& back() { return end()[-1]; }
  const int64_t& back() const { return end()[-1]; }

  void resize(size_t count, int64_t value = 0) {
    if (count > near_size) [[unlikely]]
      reserve(count);
    for (size_t i = size_; i < count; ++i) data()[i] = value;
    size_ = count;
  }
  void push_back(int64_t word) { resize(size_ + 1, word); }
  void pop_back() { --size_; }
  void append(const Dims& more) {
    for (const int64_t word : more) push_back(word);
  }
  void insert(size_t place, int64_t word) {
    push_back(word);
    std::rotate(begin() + place, end() - 1, end());
  }

  friend bool operator==(const Dims& a, const Dims& b) {
    return std::ranges::equal(a, b, [](int64_t x, int64_t y) { return x == y; });
  }

 private:
  static constexpr size_t near_size = 4;

  [[gnu::noinline]] void reserve(size_t count) {
    auto larger = std::make_unique<int64_t[]>(count);
    std::copy_n(data(), std::min(size_, count), larger.get());
    far_ = std::move(larger);
  }

  [[gnu::noinline]] Dims& assign_far(const Dims& other) {
    resize(other.size_);
    if (this != &other) std::ranges::copy(other, begin());
    return *this;
  }

  size_t size_ = 0;
  std::unique_ptr<int64_t[]> far_;  ///< holds the words once there have been too many for near_
  std::array<int64_t, near_size> near_ = {};
};

}  // namespace gpulib
