#include "core/ops/sorting.hpp"

#include "core/ops/creation.hpp"
#include "core/ops/elementwise.hpp"
#include "core/ops/indexing.hpp"
#include "core/ops/reduction.hpp"
#include "core/ops/transfer.hpp"
#include "core/ops/views.hpp"
#include "core/runtime/dispatch.hpp"

namespace gpulib {
namespace {

DType key_type(DType type) { return size_of(type) == 8 ? GPULIB_UINT64 : GPULIB_UINT32; }
uint64_t top_bit(DType type) { return uint64_t{1} << (8 * size_of(type) - 1); }

/// An unsigned number that orders as `value` does.
Expr to_key(const Expr& value) {
  const DType type = value.type(), key = key_type(type);
  if (!is_floating(type))
    return is_signed(type) ? value.cast(key) + top_bit(type) : value.cast(key);
  const Expr bits = value.bitcast(key);
  const Expr signs =
      (value.bitcast(integer_type(size_of(type), true)) >> (8 * size_of(type) - 1)).bitcast(key);
  return select(is_nan(value), ~bits.like(0), bits ^ (signs | top_bit(type)));
}

Expr from_key(const Expr& key, DType type) {
  if (!is_floating(type)) return (is_signed(type) ? key - top_bit(type) : key).cast(type);
  return select(key >= top_bit(type), key ^ top_bit(type), ~key).bitcast(type);
}

Array sort_along(const Array& x, int64_t given_axis, bool descending, bool want_positions) {
  if (is_complex(x.dtype())) fail(GPULIB_ERROR_TYPE, "complex numbers cannot be sorted");
  const Dims order = axes_ending_with({checked_axis(given_axis, x.rank())}, x.rank());
  const Array rows = transpose(x, order);
  const Layout frame = Layout::packed(rows.shape());
  const auto oriented = [&](const Expr& key) { return descending ? ~key : key; };
  const Expr value = rows.read(frame).re;
  const Array keys = Array::pending(
      x.context(), frame, oriented(want_positions ? comparison_key(value) : to_key(value)));
  keys.storage->memory_for_writing();
  Array result = want_positions ? Array::allocate(x.context(), GPULIB_INT64, frame) : keys;
  if (x.size() > 0) {
    const int64_t length = frame.shape.back();
    dispatch(x.context(), gpulib_sorting{keys.dtype(), x.size() / length, length, keys.address(),
                                         want_positions ? result.address() : 0});
    if (want_positions) result.storage->memory()->bounds = {0, static_cast<double>(length - 1)};
  }
  if (!want_positions)
    result = map([&](const Value& key) { return from_key(oriented(key.re), x.dtype()); }, keys);
  return transpose(result, inverse_permutation(order));
}

Array take(const Array& vector, const Array& index) {
  return gather(vector, 0, {index}, GPULIB_INDEX_CLIP);
}

/// Complex numbers order by their real parts, and then by their imaginary parts.
Array ascending_order(const Array& vector) {
  if (!is_complex(vector.dtype())) return argsort(vector, 0, false);
  const Array by_imaginary = argsort(operate(Op::imaginary, vector), 0, false);
  return take(by_imaginary, argsort(take(operate(Op::real, vector), by_imaginary), 0, false));
}

}  // namespace

Expr comparison_key(const Expr& value) {
  return to_key(is_floating(value.type()) ? value + 0.0 : value);
}

Array sort(const Array& x, int64_t axis, bool descending) {
  return sort_along(x, axis, descending, false);
}
Array argsort(const Array& x, int64_t axis, bool descending) {
  return sort_along(x, axis, descending, true);
}

Array search_sorted(const Array& sorted, const Array& values, bool after) {
  require_same_context(sorted.context(), values.context());
  const DType type = promote(sorted.dtype(), values.dtype());
  if (sorted.rank() != 1)
    fail(GPULIB_ERROR_VALUE, "can only search a vector, not shape {}", describe(sorted.shape()));
  if (is_complex(type)) fail(GPULIB_ERROR_TYPE, "complex numbers cannot be searched");
  const auto key_of = [&](const Value& value) { return comparison_key(value.re.cast(type)); };
  const Array keys = packed(map(key_of, sorted)), wanted = map(key_of, values);
  Array base = full(sorted.context(), GPULIB_INT64, values.shape(), 0);
  if (sorted.size() == 0) return base;
  const Expr table = keys.storage->read(true).re;
  // The answer is from `base` to `left` places after it. Several halvings make one expression.
  constexpr int halvings_at_once = 16;
  for (int64_t left = sorted.size(); left > 0;) {
    const auto narrow = [&](const Value& target, const Value& start) {
      const auto comes_first = [&](const Expr& at) {
        return after ? table.at(at) <= target.re : table.at(at) < target.re;
      };
      Expr at = start.re;
      for (int step = 0; step < halvings_at_once && left > 1; ++step, left -= left / 2) {
        const Expr probe = at + Expr::parameter(GPULIB_INT64, left / 2);
        at = select(comes_first(probe), probe, at);
      }
      return left == 1 && --left == 0 ? at + comes_first(at).cast(GPULIB_INT64) : at;
    };
    base = map(narrow, wanted, base);
  }
  return base;
}

Unique unique(const Array& x) {
  Context& context = x.context();
  const int64_t size = x.size();
  const Array flat = packed(flatten(x)), order = ascending_order(flat),
              sorted = packed(take(flat, order));
  const Array is_first = full(context, GPULIB_BOOL, {size}, true);
  if (size > 1) {
    assign(slice(is_first, 0, 1, size - 1),
           operate(Op::neq, slice(sorted, 0, 1, size - 1), slice(sorted, 0, 0, size - 1)));
  }
  const Array starts = nonzero(is_first);
  const Array limits = concatenate({starts, full(context, GPULIB_INT64, {1}, size)}, 0);
  const Array inverse = Array::allocate(context, GPULIB_INT64, Layout::packed({size}));
  scatter(inverse, 0, {order}, GPULIB_INDEX_CLIP,
          operate(Op::sub, scan(GPULIB_SUM, is_first, 0), Scalar(1)));
  return {take(sorted, starts), take(order, starts), reshape(inverse, x.shape()),
          operate(Op::sub, slice(limits, 0, 1, starts.size()), starts)};
}

Array repeat(const Array& x, const Array& counts, int64_t given_axis) {
  const int axis = checked_axis(given_axis, x.rank());
  if (!is_integer(counts.dtype()))
    fail(GPULIB_ERROR_TYPE, "counts must be integers, not {}", name_of(counts.dtype()));
  if (counts.size() > 0 && get_integer(reduce_all(GPULIB_MIN, counts)) < 0)
    fail(GPULIB_ERROR_VALUE, "a count is negative");
  if (counts.size() == 1) {
    Dims spread = x.shape(), result = x.shape();
    spread.insert(axis + 1, 1);
    const Array column = reshape(x, spread);
    spread[axis + 1] = get_integer(counts);
    checked_size(spread);
    result[axis] *= spread[axis + 1];
    return reshape(copy(broadcast_to(column, spread)), result);
  }
  const int64_t extent = x.shape()[axis];
  const Array ends = scan(GPULIB_SUM, broadcast_to(counts, {extent}), 0, GPULIB_INT64);
  const int64_t total = extent == 0 ? 0 : get_integer(slice(ends, 0, extent - 1, 1));
  return gather(x, axis, {search_sorted(ends, positions(x.context(), total), true)},
                GPULIB_INDEX_CLIP);
}

}  // namespace gpulib
