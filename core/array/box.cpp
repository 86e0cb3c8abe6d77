#include "core/array/box.hpp"

namespace gpulib {

std::optional<Box> Box::of(const Layout& view, int64_t count) {
  Box box;
  int64_t span = count, stride = count;
  for (int d = 0; d < view.rank(); ++d, span = stride) {
    if (view.shape[d] == 1) continue;
    stride = view.strides[d];
    if (stride <= 0 || span % stride != 0) return std::nullopt;
    box.whole.push_back(span / stride);
    box.start.push_back(view.offset % span / stride);
    box.extents.push_back(view.shape[d]);
    if (box.start.back() + view.shape[d] > box.whole.back()) return std::nullopt;
  }
  return stride == 1 ? std::optional(box) : std::nullopt;
}

Layout Box::layout() const {
  Layout result{extents, Layout::packed(whole).strides};
  for (int d = 0; d < result.rank(); ++d) result.offset += start[d] * result.strides[d];
  return result;
}

Layout Box::inverse() const {
  Layout result{whole, Layout::packed(extents).strides};
  for (int d = 0; d < result.rank(); ++d) result.offset -= start[d] * result.strides[d];
  return result.merged();
}

bool Box::holds(const Layout& view) const {
  for (int d = 0; d < std::ssize(whole); ++d) {
    const auto [lowest, highest] = view.digits(whole, d).extremes();
    if (lowest < start[d] || highest >= start[d] + extents[d]) return false;
  }
  return true;
}

std::vector<Box> Box::around(const Box& inner) const {
  std::vector<Box> parts;
  Box rest = *this;
  for (size_t d = 0; d < whole.size(); ++d) {
    const auto narrow = [&](int64_t from, int64_t to) {
      rest.start[d] = from;
      return (rest.extents[d] = to - from) > 0;
    };
    const int64_t inner_end = inner.start[d] + inner.extents[d];
    if (narrow(start[d], inner.start[d])) parts.push_back(rest);
    if (narrow(inner_end, start[d] + extents[d])) parts.push_back(rest);
    narrow(inner.start[d], inner_end);
  }
  return parts;
}

}  // namespace gpulib
