#include "core/ops/views.hpp"

#include <algorithm>

namespace gpulib {
namespace {

// What reads a lazy shift is compiled for each kind of part that the seams leave. That is
// worthwhile once a copy would cost as much as starting this many programs.
constexpr int64_t min_programs_shifted = 2;

int64_t wrap(int64_t shift, int64_t extent) { return (shift % extent + extent) % extent; }

Array shifted_lazily(const Array& x, const Layout& frame, const Dims& shifts) {
  x.storage->read(true);
  Value value = x.read(frame);
  for (const int64_t axis : memory_order(frame.strides)) {
    const int64_t extent = x.shape()[axis], inner = frame.strides[axis],
                  places = wrap(shifts[axis], extent);
    if (places == 0) continue;
    value = value.each_part([&](const Expr& part) {
      return part.rotated({x.size() / extent / inner, extent, inner}, places);
    });
  }
  return Array::pending(x.context(), frame, value);
}

void copy_shifted(const Array& target, const Array& source, const Dims& shifts, int axis) {
  if (axis == source.rank()) return assign(target, source);
  const int64_t extent = source.shape()[axis];
  const int64_t wrapped = wrap(shifts[axis], extent), rest = extent - wrapped;
  copy_shifted(slice(target, axis, wrapped, rest), slice(source, axis, 0, rest), shifts, axis + 1);
  if (wrapped == 0) return;
  copy_shifted(slice(target, axis, 0, wrapped), slice(source, axis, rest, wrapped), shifts,
               axis + 1);
}

}  // namespace

void narrow(Layout& layout, int axis, const gpulib_range& range) {
  const int64_t extent = layout.shape[axis];
  const auto inside = [&](__int128 index) { return index >= 0 && index < extent; };
  const __int128 last = range.start + static_cast<__int128>(range.count - 1) * range.step;
  if (range.count < 0 || (range.count > 0 && !(inside(range.start) && inside(last))) ||
      (range.count > 1 && range.step == 0)) {
    fail(GPULIB_ERROR_INDEX, "{} indices from {} in steps of {} do not fit axis {} of shape {}",
         range.count, range.start, range.step, axis, describe(layout.shape));
  }
  layout.shape[axis] = range.count;
  if (range.count > 0) layout.offset += range.start * layout.strides[axis];
  if (range.count > 1) layout.strides[axis] *= range.step;
}

Array slice(const Array& x, int axis, const gpulib_range& range) {
  Array view = x;
  narrow(view.layout, axis, range);
  return view;
}

Array slice(const Array& x, int axis, int64_t start, int64_t count) {
  return slice(x, axis, {start, count, 1});
}

Array transpose(const Array& x, const Dims& axes) {
  if (std::ssize(axes) != x.rank()) {
    fail(GPULIB_ERROR_VALUE, "axes {} are not a permutation for shape {}", describe(axes),
         describe(x.shape()));
  }
  return x.with(x.layout.permuted(checked_axes(axes, x.rank())));
}

Array reverse_axes(const Array& x) {
  Dims axes = axes_up_to(x.rank());
  std::ranges::reverse(axes);
  return transpose(x, axes);
}

Array in_order(const Array& x, gpulib_order order) {
  if (order != GPULIB_ROW_MAJOR && order != GPULIB_COLUMN_MAJOR)
    fail(GPULIB_ERROR_VALUE, "{} is not an order", order);
  return order == GPULIB_ROW_MAJOR ? x : reverse_axes(x);
}

Dims axes_ending_with(const Dims& last, int rank) {
  Dims axes;
  for (int d = 0; d < rank; ++d) {
    if (!std::ranges::contains(last, d)) axes.push_back(d);
  }
  axes.append(last);
  return axes;
}

Array broadcast_to(const Array& x, const Dims& shape) {
  checked_size(shape);
  return x.with(x.layout.broadcast(shape));
}

Array along(const Array& vector, int axis, int rank) {
  Dims shape(rank, 1);
  shape[axis] = vector.size();
  return reshape(vector, shape);
}

Array reshape(const Array& x, Dims shape) {
  const Dims given = shape;
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = 1;
    *open = x.size() / std::max<int64_t>(checked_size(shape), 1);
  }
  if (checked_size(shape) != x.size()) {
    fail(GPULIB_ERROR_VALUE, "cannot reshape {} to {}", describe(x.shape()), describe(given));
  }
  if (auto layout = x.layout.reshaped(shape)) return x.with(std::move(*layout));
  return copy(x).with(Layout::packed(shape));
}

Array flatten(const Array& x) { return reshape(x, {x.size()}); }

Array concatenate(const std::vector<Array>& arrays, int64_t given_axis) {
  if (arrays.empty()) fail(GPULIB_ERROR_VALUE, "there are no arrays to concatenate");
  const Array& first = arrays[0];
  const int axis = checked_axis(given_axis, first.rank());
  Dims shape = first.shape();
  shape[axis] = 0;
  DType dtype = first.dtype();
  for (const Array& part : arrays) {
    Dims expected = first.shape();
    if (part.rank() == first.rank()) expected[axis] = part.shape()[axis];
    if (part.shape() != expected) {
      fail(GPULIB_ERROR_VALUE, "shapes {} and {} cannot be concatenated along axis {}",
           describe(first.shape()), describe(part.shape()), axis);
    }
    shape[axis] += expected[axis];
    checked_size(shape);
    dtype = promote(dtype, part.dtype());
  }
  Array result = Array::allocate(first.context(), dtype, Layout::packed(shape));
  int64_t start = 0;
  for (const Array& part : arrays) {
    assign(slice(result, axis, start, part.shape()[axis]), part);
    start += part.shape()[axis];
  }
  return result;
}

Array shift(const Array& x, const Dims& shifts) {
  if (std::ssize(shifts) != x.rank()) {
    fail(GPULIB_ERROR_VALUE, "{} shifts were given for shape {}", shifts.size(),
         describe(x.shape()));
  }
  const Layout frame = common_frame(std::array{&x});
  if (x.bytes() >= min_programs_shifted * x.context().program_cost() &&
      x.rank() - std::ranges::count(shifts, 0) <= max_rotations)
    return shifted_lazily(x, frame, shifts);
  Array result = Array::allocate(x.context(), x.dtype(), frame);
  if (x.size() > 0) copy_shifted(result, x, shifts, 0);
  return result;
}

Array region(const Array& x, std::span<const int64_t> bounds) {
  Array view = x;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int64_t low = bounds[2 * size_t(axis)], high = bounds[2 * size_t(axis) + 1];
    const int64_t extent = x.shape()[axis];
    const int64_t start = low == -1 ? 0 : low, last = high == -1 ? extent - 1 : high;
    if (start < 0 || start > last || last >= extent) {
      fail(GPULIB_ERROR_INDEX, "bounds [{}, {}] do not fit axis {} of shape {}", low, high, axis,
           describe(x.shape()));
    }
    view = slice(view, axis, start, last - start + 1);
  }
  return view;
}

void assign_flat(const Array& target, const Array& source, gpulib_order order) {
  if (target.size() != source.size()) {
    fail(GPULIB_ERROR_VALUE, "regions {} and {} have different numbers of elements",
         describe(source.shape()), describe(target.shape()));
  }
  const Array ordered = in_order(target, order);
  assign(ordered, reshape(in_order(source, order), ordered.shape()));
}

}  // namespace gpulib
