#pragma once

#include <optional>
#include <string>

#include "core/array/dims.hpp"

namespace gpulib {

/// Maps indices to positions in flat storage, in elements.
struct Layout {
  Dims shape, strides;
  int64_t offset = 0;

  /// Row-major, with no gaps.
  static Layout packed(const Dims& shape);
  /// No gaps, with the axes in the same order in memory as `model` has them.
  static Layout packed_like(const Dims& shape, const Dims& model);

  int rank() const { return static_cast<int>(shape.size()); }
  int64_t size() const {
    int64_t product = 1;
    for (const int64_t extent : shape) product *= extent;
    return product;
  }
  bool is_packed() const;
  /// Whether it equals packed(shape), and has `count` elements, which is not 0.
  bool is_exactly_packed(int64_t count) const;
  /// Whether it visits each position from 0 to `count` once, along rising strides.
  bool fills(int64_t count) const;
  /// Whether two indices share a position through a zero stride.
  bool repeats() const;
  /// The lowest and the highest position. The layout must not be empty.
  std::pair<int64_t, int64_t> extremes() const;

  /// Takes each position as an index into a row-major `frame`, and gives its part along `axis`.
  /// That is right if no axis then runs out of its range.
  Layout digits(const Dims& frame, int axis) const;
  Layout permuted(const Dims& axes) const;
  Layout broadcast(const Dims& to) const;
  /// The same positions in the same order, with as few axes as possible.
  Layout merged() const;
  /// The same positions in the same order with another shape, if strides can express that.
  std::optional<Layout> reshaped(const Dims& to) const;

  bool operator==(const Layout&) const = default;
};

/// 0, 1, ..., count - 1.
Dims axes_up_to(int count);
/// The axes from the slowest in memory to the fastest.
Dims memory_order(const Dims& strides);
Dims inverse_permutation(const Dims& axes);

/// The number of elements. Negative extents and overflow are errors.
int64_t checked_size(const Dims& shape);
Dims broadcast_shapes(const Dims& first, const Dims& second);
/// A negative axis counts from the end.
int checked_axis(int64_t axis, int rank);
/// Likewise for several, which must differ.
Dims checked_axes(const Dims& axes, int rank);

/// Like "(3, 4)".
std::string describe(const Dims& shape);

}  // namespace gpulib
