#include "core/ops/indexing.hpp"

#include <algorithm>
#include <cmath>

#include "core/array/bounds.hpp"
#include "core/array/lowering.hpp"
#include "core/ops/creation.hpp"
#include "core/ops/elementwise.hpp"
#include "core/ops/reduction.hpp"
#include "core/ops/transfer.hpp"
#include "core/ops/views.hpp"

namespace gpulib {
namespace {

Expr integer(int64_t value) { return Expr::parameter(GPULIB_INT64, value); }

void check_indices(const Array& index, int axis, int64_t extent) {
  const Array outside = operate(Op::logical_or, operate(Op::lt, index, Scalar(-extent)),
                                operate(Op::gteq, index, Scalar(extent)));
  if (get_integer(reduce_all(GPULIB_ANY, outside)) == 0) return;
  const Array culprit =
      slice(flatten(index), 0, get_integer(reduce_all(GPULIB_ARGMAX, outside)), 1);
  fail(GPULIB_ERROR_INDEX, "index {} is out of range for axis {}, which has {} elements",
       get_integer(culprit), axis, extent);
}

/// int64 indices from 0 to extent - 1.
Array normalise(const Array& index, int axis, int64_t extent, gpulib_index_mode mode) {
  if (!is_integer(index.dtype()))
    fail(GPULIB_ERROR_TYPE, "indices must be integers, not {}", name_of(index.dtype()));
  if (mode < GPULIB_INDEX_CHECK || mode > GPULIB_INDEX_WRAP)
    fail(GPULIB_ERROR_VALUE, "{} is not an index mode", mode);
  const Bounds bounds = bounds_of(index.storage->read(false).re);
  if (index.size() == 0 || (bounds.lowest >= 0 && bounds.highest < static_cast<double>(extent))) {
    return cast(index, GPULIB_INT64);
  }
  if (mode == GPULIB_INDEX_CHECK || extent == 0) check_indices(index, axis, extent);
  return map(
      [&](const Value& given) {
        const Expr i = (given.type() == GPULIB_UINT64 ? min(given.re, INT64_MAX) : given.re)
                           .cast(GPULIB_INT64);
        if (mode == GPULIB_INDEX_CLIP) return min(max(i, 0), integer(extent - 1));
        const Expr count = integer(extent);
        const Expr near = mode == GPULIB_INDEX_WRAP ? i % count : i;
        return select(near < 0, near + count, near);
      },
      index);
}

/// Where in x's storage each selected element is.
Array storage_positions(const Array& x, int64_t given_axis, const std::vector<Array>& indices,
                        gpulib_index_mode mode) {
  const int first = checked_axis(given_axis, x.rank());
  const int indexed = static_cast<int>(indices.size()), after = x.rank() - first - indexed;
  if (indexed == 0 || after < 0) {
    fail(GPULIB_ERROR_INDEX, "{} index arrays from axis {} do not fit shape {}", indexed, first,
         describe(x.shape()));
  }
  Dims index_shape;
  for (const Array& index : indices) index_shape = broadcast_shapes(index_shape, index.shape());
  Dims shape(x.shape().begin(), x.shape().begin() + first);
  shape.insert(shape.end(), index_shape.begin(), index_shape.end());
  shape.insert(shape.end(), x.shape().end() - after, x.shape().end());
  const int64_t size = checked_size(shape);
  const Layout frame = Layout::packed(shape);

  Layout plain{shape, Dims(shape.size(), 0), x.layout.offset};
  std::copy_n(x.layout.strides.begin(), first, plain.strides.begin());
  std::copy_n(x.layout.strides.rbegin(), after, plain.strides.rbegin());
  Expr position = first + after == 0 ? integer(plain.offset)
                                     : Expr::position(x.storage->count()).through(plain.merged());
  for (int i = 0; i < indexed; ++i) {
    require_same_context(x.context(), indices[i].context());
    Dims padded = indices[i].shape();
    padded.resize(padded.size() + after, 1);
    const Array index =
        reshape(normalise(indices[i], first + i, x.shape()[first + i], mode), padded);
    const Expr steps = index.read(frame).re;
    const int64_t stride = x.layout.strides[first + i];
    position = position + (stride == 1 ? steps : steps * integer(stride));
  }
  return {std::make_shared<Storage>(x.context(), size, position), frame};
}

/// Runs a scatter over `count` points. Nothing that it reads may be `target`'s memory.
void run_scatter(const Array& target, int64_t count, const Value& value, const Expr& position,
                 const Expr& condition, int combine) {
  Lowering lowering(target.context(), Layout::packed({count}));
  lowering.scatter(value, position, condition, combine, target.storage->memory());
  lowering.run();
}

Expr always() { return Expr::constant(GPULIB_BOOL, true); }

}  // namespace

Array gather(const Array& x, int64_t axis, const std::vector<Array>& indices,
             gpulib_index_mode mode) {
  const Array where = storage_positions(x, axis, indices, mode);
  const Expr position = where.read(where.layout).re;
  const Value value =
      x.storage->read(true).each_part([&](const Expr& part) { return part.at(position); });
  return Array::pending(x.context(), where.layout, value);
}

void scatter(const Array& x, int64_t axis, const std::vector<Array>& indices,
             gpulib_index_mode mode, const Array& values) {
  if (x.layout.repeats()) fail(GPULIB_ERROR_VALUE, "cannot write to a broadcast view");
  // Both are pending copies, so memory_for_writing computes them first if they read x.
  const Array where = storage_positions(x, axis, indices, mode);
  const Array source = full(x.context(), x.dtype(), where.shape(), 0);
  assign(source, values);
  const int64_t count = where.size();
  if (count == 0) return;
  where.storage->settle_if_volatile();
  x.storage->memory_for_writing();

  // Each position elects the last point that writes to it, whatever order the device works in.
  const Array winners =
      Array::allocate(x.context(), GPULIB_INT64, Layout::packed({x.storage->count()}));
  const Expr position = where.storage->read(true).re, point = Expr::position(count);
  run_scatter(winners, count, point.like(0), position, always(), 0);
  run_scatter(winners, count, point, position, always(), GPULIB_OP_MAX);
  const Expr wins = equal(winners.storage->read(true).re.at(position), point);
  run_scatter(x, count, source.storage->read(false), position, wins, 0);
}

Array nonzero(const Array& x) {
  const int64_t size = x.size();
  const Array flags = packed(flatten(cast(x, GPULIB_BOOL)));
  const Array ranks = scan(GPULIB_SUM, flags, 0, size <= INT32_MAX ? GPULIB_INT32 : GPULIB_INT64);
  const int64_t found = size == 0 ? 0 : get_integer(slice(ranks, 0, size - 1, 1));
  Array result = Array::allocate(x.context(), GPULIB_INT64, Layout::packed({found}));
  if (found > 0) {
    run_scatter(result, size, Expr::position(size),
                ranks.read(ranks.layout).re.cast(GPULIB_INT64) - 1, flags.read(ranks.layout).re, 0);
  }
  return result;
}

Array histogram(const Array& x, int64_t bins, double low, double high) {
  if (is_complex(x.dtype())) fail(GPULIB_ERROR_TYPE, "complex numbers have no histogram");
  if (bins < 1 || !(low < high) || !std::isfinite(high - low)) {
    fail(GPULIB_ERROR_VALUE, "{} bins from {} to {} are not a valid histogram", bins, low, high);
  }
  // Runs of neighbouring elements count into copies of the bins, so that threads seldom collide.
  constexpr int run_bits = 10;
  const auto copies = static_cast<int64_t>(std::bit_floor<uint64_t>(
      std::clamp<int64_t>(std::min(x.size() / 16, int64_t{1} << 18) / bins, 1, 1024)));
  const Array counts = full(x.context(), GPULIB_INT64, {copies, bins}, 0);
  if (x.size() > 0) {
    const auto real = [](double value) { return Expr::parameter(GPULIB_FLOAT64, value); };
    const Expr value = x.read(common_frame(std::array{&x})).re.cast(GPULIB_FLOAT64);
    const Expr start = real(low), width = real((high - low) / static_cast<double>(bins));
    // The estimate can be one off beside an edge; the edges themselves decide.
    const Expr estimate = floor((value - start) / width);
    const Expr bin = estimate - (value < start + estimate * width).cast(GPULIB_FLOAT64) +
                     (value >= start + (estimate + 1) * width).cast(GPULIB_FLOAT64);
    const Expr copy = (Expr::position(x.size()) >> run_bits) & integer(copies - 1);
    const Expr position =
        copy * integer(bins) + min(max(bin.cast(GPULIB_INT64), 0), integer(bins - 1));
    run_scatter(counts, x.size(), position.like(1), position,
                (value >= start) & (value <= real(high)), GPULIB_OP_ADD);
  }
  return reshape(reduce(GPULIB_SUM, counts, {0}), {bins});
}

}  // namespace gpulib
