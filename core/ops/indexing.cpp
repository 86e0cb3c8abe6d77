#include "core/ops/indexing.hpp"

#include <algorithm>
#include <cmath>

#include "core/array/bounds.hpp"
#include "core/array/lowering.hpp"
#include "core/base/numbers.hpp"
#include "core/ops/creation.hpp"
#include "core/ops/elementwise.hpp"
#include "core/ops/reduction.hpp"
#include "core/ops/transfer.hpp"
#include "core/ops/views.hpp"
#include "core/runtime/dispatch.hpp"

namespace gpulib {
namespace {

// A scatter is dense if it has a point for every so many elements.
constexpr int64_t dense_scatter_share = 8;

Expr integer(int64_t value) { return Expr::parameter(GPULIB_INT64, value); }

/// Waits for the device. The answer is kept with the array, since indices tend to be used again.
Bounds measure(const Array& index) {
  const Array lowest = reduce_all(GPULIB_MIN, index), highest = reduce_all(GPULIB_MAX, index);
  const Bounds bounds = {get_scalar(lowest).real(), get_scalar(highest).real()};
  Storage& storage = *index.storage;
  if (index.fills_storage() && !storage.is_pending() && !storage.is_exposed())
    storage.memory()->bounds = bounds;
  return bounds;
}

[[noreturn]] void refuse_indices(const Array& index, int axis, int64_t extent) {
  const Array outside = operate(Op::logical_or, operate(Op::lt, index, Scalar(-extent)),
                                operate(Op::gteq, index, Scalar(extent)));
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
  if (index.size() == 0) return cast(index, GPULIB_INT64);
  Bounds bounds = bounds_of(index.storage->read(false).re);
  const auto all_from = [&](int64_t first) {
    return bounds.lowest >= static_cast<double>(first) &&
           bounds.highest < static_cast<double>(extent);
  };
  if ((mode == GPULIB_INDEX_CHECK || extent == 0) && !all_from(-extent)) {
    bounds = measure(index);
    if (!all_from(-extent)) refuse_indices(index, axis, extent);
  }
  if (all_from(0)) return cast(index, GPULIB_INT64);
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
  shape.append(index_shape);
  shape.append({x.shape().end() - after, x.shape().end()});
  const int64_t size = checked_size(shape);
  const Layout frame = Layout::packed(shape);

  Layout plain{shape, Dims(shape.size(), 0), x.layout.offset};
  std::copy_n(x.layout.strides.begin(), first, plain.strides.begin());
  std::copy_n(x.layout.strides.end() - after, after, plain.strides.end() - after);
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
  return {new Storage(x.context(), size, position), frame};
}

/// Runs a scatter over `count` points. Nothing that it reads may be `target`'s memory.
void run_scatter(const Array& target, int64_t count, const Value& value, const Expr& position,
                 const Expr& condition, int combine) {
  Lowering lowering(target.context(), Layout::packed({count}));
  lowering.scatter(value, position, condition, combine, target.storage->memory());
  lowering.run();
}

Expr always() { return Expr::constant(GPULIB_BOOL, true); }

// In both of these, each position elects the last point that writes to it, whatever order the
// device works in.

/// Touches only the positions that are written.
void scatter_sparsely(const Array& x, Storage& where, Storage& source) {
  const int64_t count = where.count();
  const Array winners =
      Array::allocate(x.context(), GPULIB_INT64, Layout::packed({x.storage->count()}));
  const Expr position = where.read(true).re, point = Expr::position(count);
  run_scatter(winners, count, point.like(0), position, always(), 0);
  run_scatter(winners, count, point, position, always(), GPULIB_OP_MAX);
  const Expr wins = equal(winners.storage->read(true).re.at(position), point);
  run_scatter(x, count, source.read(false), position, wins, 0);
}

/// Only one of its passes is at random. A narrow value travels in the low half of its vote.
void scatter_densely(const Array& x, Storage& where, Storage& source) {
  const int64_t count = where.count();
  const DType type = x.dtype();
  const bool travels = size_of(type) == 4 && count <= INT32_MAX;
  const Array whole = x.with(Layout::packed({x.storage->count()}));
  const Array votes = full(x.context(), GPULIB_INT64, whole.shape(), -1);
  const Value values = source.read(!travels);
  const Expr point = Expr::position(count);
  run_scatter(votes, count,
              travels ? point << 32 | values.re.bitcast(GPULIB_UINT32).cast(GPULIB_INT64) : point,
              where.read(false).re, always(), GPULIB_OP_MAX);
  const auto outcome = [&](const Value& vote, const Value& old) {
    const auto fetch = [&](const Expr& part) { return part.at(max(vote.re, 0)); };
    return select(
        vote.re < 0, old,
        travels ? Value(vote.re.cast(GPULIB_UINT32).bitcast(type)) : values.each_part(fetch));
  };
  assign(whole, map(outcome, votes, whole));
}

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

  const Value value = source.storage->read(false);
  const bool all_alike =
      value.re.node()->is_uniform() && (!value.im || value.im.node()->is_uniform());
  if (all_alike || x.context().device().has(GPULIB_FEATURE_ORDERED_SCATTER))
    return run_scatter(x, count, value, where.storage->read(false).re, always(),
                       all_alike ? 0 : GPULIB_OP_SELECT);
  // Rewriting elements with themselves is only safe if nobody else can be writing them.
  const bool dense = count >= x.storage->count() / dense_scatter_share && !x.storage->is_exposed();
  (dense ? scatter_densely : scatter_sparsely)(x, *where.storage, *source.storage);
}

Array nonzero(const Array& x) {
  Context& context = x.context();
  const auto integers = [&](int64_t count) {
    return Array::allocate(context, GPULIB_INT64, Layout::packed({count}));
  };
  const int64_t size = x.size(), chunks = ceil_div(size, GPULIB_COMPACTION_CHUNK);
  if (size == 0) return integers(0);
  const Array flags = packed(flatten(cast(x, GPULIB_BOOL))), counts = integers(chunks);
  dispatch(context, gpulib_compaction{size, flags.address(), counts.address(), 0, 0});
  const Array ends = chunks == 1 ? counts : scan(GPULIB_SUM, counts, 0);
  Array result = integers(get_integer(slice(ends, 0, chunks - 1, 1)));
  if (result.size() == 0) return result;
  dispatch(context, gpulib_compaction{size, flags.address(), ends.address(), result.address(),
                                      result.size()});
  result.storage->memory()->bounds = {0, static_cast<double>(size - 1)};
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
