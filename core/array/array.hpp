// Arrays, and the means by which operations read, make and write them. Callers hold the context's
// mutex for all of it, including the destruction of an Array.
#pragma once

#include <span>

#include "core/array/storage.hpp"

namespace gpulib {

/// A strided view of a storage. Copies of it are the same view.
struct Array {
  /// Uninitialised. `layout` has no gaps.
  static Array allocate(Context& context, DType dtype, const Layout& layout);
  /// Lazily computed: `value` is a function of the position in `layout`, which has no gaps.
  static Array pending(Context& context, const Layout& layout, Value value);

  Context& context() const { return storage->context(); }
  DType dtype() const { return storage->dtype(); }
  const Dims& shape() const { return layout.shape; }
  int rank() const { return layout.rank(); }
  int64_t size() const { return layout.size(); }
  int64_t bytes() const { return size() * size_of(dtype()); }
  bool fills_storage() const { return layout.fills(storage->count()); }

  Array with(Layout other) const { return {storage, std::move(other)}; }
  /// Of the first element, which is computed if need be.
  Address address() const {
    return storage->memory()->address() + layout.offset * size_of(dtype());
  }

  /// The elements, broadcast, as a function of the position in `frame`, which has no gaps.
  Value read(const Layout& frame) const;

  boost::intrusive_ptr<Storage> storage;
  Layout layout;
};

/// The layout for an element-wise result: the broadcast shape, in the operands' memory order.
Layout common_frame(std::span<const Array* const> arrays);

/// Their common_frame, which is not copied if each is simply the whole of its storage.
class CommonFrame {
 public:
  explicit CommonFrame(std::span<const Array* const> arrays);
  CommonFrame(const CommonFrame&) = delete;
  CommonFrame& operator=(const CommonFrame&) = delete;

  const Layout& layout() const { return broadcast_ ? *broadcast_ : first_.layout; }
  Value read(const Array& array) const {
    return broadcast_ ? array.read(*broadcast_) : array.storage->read(false);
  }
  Array result(Value value) const {
    const int64_t count = broadcast_ ? broadcast_->size() : first_.storage->count();
    return {new Storage(first_.context(), count, std::move(value)), layout()};
  }

 private:
  const Array& first_;
  std::optional<Layout> broadcast_;
};

/// `function(Value...)` of each element of the arrays, broadcast together. Lazy.
template <typename Function, typename... Rest>
Array map(Function function, const Array& first, const Rest&... rest) {
  const CommonFrame frame(std::array{&first, &rest...});
  return frame.result(function(frame.read(first), frame.read(rest)...));
}

/// A lazy, row-major copy.
Array copy(const Array& x);
/// A row-major copy in memory that nothing else reads, so that it can be overwritten at no cost.
Array scratch_copy(const Array& x);
/// `x` itself if it has that type already.
Array cast(const Array& x, DType to);
/// Row-major, in memory and ready to be read on `stream`: `x` itself if possible.
Array packed(const Array& x, const StreamPtr& stream = nullptr);

/// Writes `source`, broadcast and cast, through `target`, as if it had been read in full first.
/// Pass a temporary by moving it, so that it fuses with the write.
void assign(const Array& target, Array source);

}  // namespace gpulib
