#pragma once

#include <vector>

#include "core/array/layout.hpp"

namespace gpulib {

/// A range of each axis of a storage, when that is seen as a row-major array of shape `whole`.
struct Box {
  Dims whole, start, extents;

  static Box all_of(const Dims& whole) { return {whole, Dims(whole.size()), whole}; }
  /// The box that `view` visits in row-major order, if it is one, in a storage of `count` elements.
  static std::optional<Box> of(const Layout& view, int64_t count);

  /// Its positions in the storage.
  Layout layout() const;
  /// From a position in the storage to that among the box's own. It holds only inside the box.
  Layout inverse() const;
  /// False if it is not plain that every position of `view` is inside.
  bool holds(const Layout& view) const;
  /// Boxes that cover what is in this one and not in `inner`.
  std::vector<Box> around(const Box& inner) const;
};

}  // namespace gpulib
