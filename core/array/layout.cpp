#include "core/array/layout.hpp"

#include <algorithm>
#include <numeric>

#include "core/base/error.hpp"

namespace gpulib {

namespace {

bool is_in_memory_order(const Dims& strides) {
  return std::ranges::is_sorted(strides, {}, [](int64_t stride) { return -std::abs(stride); });
}

}  // namespace

Layout Layout::packed(const Dims& shape) {
  Layout layout{shape, shape};
  int64_t stride = 1;
  for (int d = layout.rank() - 1; d >= 0; --d) {
    layout.strides[d] = stride;
    stride *= std::max<int64_t>(shape[d], 1);
  }
  return layout;
}

Layout Layout::packed_like(const Dims& shape, const Dims& model) {
  if (is_in_memory_order(model)) return packed(shape);
  const Dims order = memory_order(model);
  return packed(Layout{shape, model}.permuted(order).shape).permuted(inverse_permutation(order));
}

bool Layout::is_packed() const {
  int64_t expected = 1;
  for (int d = rank() - 1; d >= 0; expected *= shape[d--]) {
    if (shape[d] != 1 && strides[d] != expected) return size() == 0;
  }
  return true;
}

bool Layout::is_exactly_packed(int64_t count) const {
  int64_t expected = 1;
  for (int d = rank() - 1; d >= 0; expected *= shape[d--]) {
    if (strides[d] != expected) return false;
  }
  return offset == 0 && expected == count && count > 0;
}

bool Layout::fills(int64_t count) const {
  return offset == 0 && size() == count &&
         (is_packed() || permuted(memory_order(strides)).is_packed());
}

bool Layout::repeats() const {
  for (int d = 0; d < rank(); ++d) {
    if (shape[d] > 1 && strides[d] == 0) return true;
  }
  return false;
}

std::pair<int64_t, int64_t> Layout::extremes() const {
  int64_t lowest = offset, highest = offset;
  for (int d = 0; d < rank(); ++d)
    (strides[d] < 0 ? lowest : highest) += strides[d] * (shape[d] - 1);
  return {lowest, highest};
}

Layout Layout::digits(const Dims& frame, int axis) const {
  int64_t place = 1;
  for (size_t d = axis + 1; d < frame.size(); ++d) place *= frame[d];
  const auto digit = [&](int64_t position) {
    return axis == 0 ? position / place : position / place % frame[axis];
  };
  Layout result{shape, strides, digit(offset)};
  for (int64_t& stride : result.strides) stride = digit(stride);
  return result;
}

Layout Layout::permuted(const Dims& axes) const {
  Layout result{axes, axes, offset};
  for (size_t d = 0; d < axes.size(); ++d) {
    result.shape[d] = shape[axes[d]];
    result.strides[d] = strides[axes[d]];
  }
  return result;
}

Layout Layout::broadcast(const Dims& to) const {
  Layout result{to, Dims(to.size(), 0), offset};
  for (int d = 0, target = result.rank() - rank(); d < rank(); ++d, ++target) {
    if (target < 0 || (shape[d] != to[target] && shape[d] != 1)) {
      fail(GPULIB_ERROR_VALUE, "shape {} cannot be broadcast to {}", describe(shape), describe(to));
    }
    if (shape[d] == to[target]) result.strides[target] = strides[d];
  }
  return result;
}

Layout Layout::merged() const {
  Layout result{{}, {}, offset};
  for (int d = 0; d < rank(); ++d) {
    if (shape[d] == 1) continue;
    if (result.rank() > 0 && result.strides.back() == strides[d] * shape[d]) {
      result.shape.back() *= shape[d];
      result.strides.back() = strides[d];
    } else {
      result.shape.push_back(shape[d]);
      result.strides.push_back(strides[d]);
    }
  }
  return result;
}

std::optional<Layout> Layout::reshaped(const Dims& to) const {
  Layout result = packed(to);
  result.offset = offset;
  if (is_packed()) return result;
  // Each new axis must be a factor of one merged axis.
  Layout rest = merged();
  for (int d = result.rank() - 1; d >= 0; --d) {
    if (to[d] == 1) continue;
    if (rest.shape.back() % to[d] != 0) return std::nullopt;
    result.strides[d] = rest.strides.back();
    rest.strides.back() *= to[d];
    if ((rest.shape.back() /= to[d]) == 1) {
      rest.shape.pop_back();
      rest.strides.pop_back();
    }
  }
  return result;
}

Dims axes_up_to(int count) {
  Dims axes(count);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

Dims memory_order(const Dims& strides) {
  Dims order = axes_up_to(static_cast<int>(strides.size()));
  if (is_in_memory_order(strides)) return order;
  std::ranges::sort(order, {}, [&](int64_t d) { return std::pair(-std::abs(strides[d]), d); });
  return order;
}

Dims inverse_permutation(const Dims& axes) {
  Dims inverse(axes.size());
  for (int i = 0; i < std::ssize(axes); ++i) inverse[axes[i]] = i;
  return inverse;
}

int64_t checked_size(const Dims& shape) {
  // Leaves room for the size of an element, and for sums of positions.
  constexpr int64_t max_elements = int64_t{1} << 56;
  if (shape.size() > GPULIB_MAX_RANK) {
    fail(GPULIB_ERROR_VALUE, "{} dimensions are too many; the limit is {}", shape.size(),
         int{GPULIB_MAX_RANK});
  }
  int64_t size = 1;
  bool empty = false;
  for (const int64_t extent : shape) {
    if (extent < 0) fail(GPULIB_ERROR_VALUE, "shape {} has a negative extent", describe(shape));
    empty |= extent == 0;
    if (extent > 0 && (__builtin_mul_overflow(size, extent, &size) || size > max_elements)) {
      fail(GPULIB_ERROR_VALUE, "shape {} is too large; the limit is 2^56 elements",
           describe(shape));
    }
  }
  return empty ? 0 : size;
}

Dims broadcast_shapes(const Dims& first, const Dims& second) {
  const bool first_longer = first.size() >= second.size();
  Dims result = first_longer ? first : second;
  const Dims& other = first_longer ? second : first;
  for (size_t d = 0; d < other.size(); ++d) {
    int64_t& extent = result[result.size() - other.size() + d];
    if (extent == 1) {
      extent = other[d];
    } else if (other[d] != 1 && other[d] != extent) {
      fail(GPULIB_ERROR_VALUE, "shapes {} and {} cannot be broadcast together", describe(first),
           describe(second));
    }
  }
  return result;
}

int checked_axis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) {
    fail(GPULIB_ERROR_INDEX, "axis {} is out of range for {} dimensions", axis, rank);
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Dims checked_axes(const Dims& axes, int rank) {
  Dims checked;
  for (const int64_t given : axes) {
    const int axis = checked_axis(given, rank);
    if (std::ranges::contains(checked, axis)) fail(GPULIB_ERROR_VALUE, "axis {} is repeated", axis);
    checked.push_back(axis);
  }
  return checked;
}

std::string describe(const Dims& shape) { return text("({})", join(shape)); }

}  // namespace gpulib
