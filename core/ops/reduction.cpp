#include "core/ops/reduction.hpp"

#include <algorithm>
#include <limits>

#include "core/array/fold.hpp"
#include "core/ops/creation.hpp"
#include "core/ops/elementwise.hpp"
#include "core/ops/indexing.hpp"
#include "core/ops/sorting.hpp"
#include "core/ops/views.hpp"
#include "core/runtime/dispatch.hpp"

namespace gpulib {
namespace {

constexpr int64_t max_unrolled_count = 4, max_unrolled_weight = 100;
// A search goes by blocks if reading the array costs as much as starting this many programs.
constexpr int64_t search_block = 2048, min_programs_searched = 12;

Dims reduced_shape(Dims shape, const Dims& axes) {
  for (const int64_t axis : axes) shape[axis] = 1;
  return shape;
}

int64_t reduced_count(const Array& x, const Dims& axes) {
  int64_t count = 1;
  for (const int64_t axis : axes) count *= x.shape()[axis];
  return count;
}

/// Backends fold and scan only types of 32 or 64 bits.
DType widened(DType type) { return size_of(type) < 4 ? GPULIB_INT32 : type; }

DType total_type(DType input, DType requested) {
  if (requested == GPULIB_NO_DTYPE)
    return is_inexact(input) ? input : is_unsigned(input) ? GPULIB_UINT64 : GPULIB_INT64;
  if (requested == GPULIB_BOOL || (is_complex(input) && !is_complex(requested))) {
    fail(GPULIB_ERROR_TYPE, "cannot total {} as {}", name_of(input), name_of(requested));
  }
  return requested;
}

/// Folds `term` of each element with a primitive, in the term's type.
Array fold(const Array& x, const Dims& axes, int combine, DType result_type,
           const std::function<Expr(const Value&)>& term) {
  const CommonFrame whole(std::array{&x});
  const Layout& frame = whole.layout();
  const Layout kept = Layout::packed_like(reduced_shape(x.shape(), axes), frame.strides);
  if (x.size() == 0)
    return full(x.context(), result_type, kept.shape,
                combine == GPULIB_OP_MUL || combine == GPULIB_OP_MIN);
  const Expr value = term(whole.read(x));
  const int64_t count = reduced_count(x, axes);
  if (count > max_unrolled_count || count * value.node()->weight > max_unrolled_weight) {
    const Layout target = kept.broadcast(x.shape()).permuted(memory_order(frame.strides));
    return Array::pending(
        x.context(), kept,
        fold_later(x.context(), value, combine, result_type, target, kept.size()));
  }
  // A few terms are combined element-wise, which fuses with whatever comes next.
  Expr total = Expr::from_bits(value.type(), identity_bits(combine, value.type()));
  if (count == 1)
    return Array::pending(x.context(), kept, primitive(combine, total, value).cast(result_type));
  Layout view = Layout{kept.shape, frame.strides}.permuted(memory_order(kept.strides)).merged();
  for (int64_t i = 0; i < count; ++i) {
    view.offset = 0;
    for (int64_t rest = i; const int64_t axis : axes) {
      view.offset += rest % x.shape()[axis] * frame.strides[axis];
      rest /= x.shape()[axis];
    }
    total = primitive(combine, total, value.through(view));
  }
  return Array::pending(x.context(), kept, total.cast(result_type));
}

/// float32 is accumulated as float64, which makes the order of folding all but invisible.
Array real_total(int combine, const Array& x, const Dims& axes, DType type, int part,
                 DType result_type) {
  return fold(x, axes, combine, result_type, [&](const Value& value) {
    return value.cast(type).part(part).cast(is_inexact(type) ? GPULIB_FLOAT64 : widened(type));
  });
}

/// With `wide`, a floating result keeps the accumulator's precision.
Array sum(const Array& x, const Dims& axes, DType type, bool wide = false) {
  const auto part = [&](int index) {
    return real_total(GPULIB_OP_ADD, x, axes, type, index, wide ? GPULIB_FLOAT64 : real_type(type));
  };
  return is_complex(type) ? operate(Op::make_complex, part(0), part(1)) : part(0);
}

/// Complex products have no primitive: they are formed in a logarithmic number of passes.
Array complex_running_product(const Array& x, int axis) {
  Array running = copy(x);
  const int64_t length = x.shape()[axis];
  for (int64_t step = 1; step < length; step *= 2) {
    const Array tail = slice(running, axis, step, length - step);
    assign(tail, operate(Op::mult, tail, slice(running, axis, 0, length - step)));
  }
  return running;
}

Array product(const Array& x, const Dims& axes, DType type) {
  if (!is_complex(type)) return real_total(GPULIB_OP_MUL, x, axes, type, 0, type);
  if (x.size() == 0) return full(x.context(), type, reduced_shape(x.shape(), axes), 1);
  Array rest = cast(x, type);
  for (const int64_t axis : axes) {
    const int along_axis = static_cast<int>(axis);
    rest = slice(complex_running_product(rest, along_axis), along_axis, x.shape()[axis] - 1, 1);
  }
  return copy(rest);
}

Array mean(const Array& x, const Dims& axes) {
  const DType type = is_inexact(x.dtype()) ? x.dtype() : GPULIB_FLOAT64;
  const Expr count = Expr::parameter(GPULIB_FLOAT64, reduced_count(x, axes));
  const auto divide = [&](const Value& total) {
    return total.each_part([&](const Expr& part) { return part / count; }).cast(type);
  };
  return map(divide, sum(x, axes, type, true));
}

void require_ordered(const Array& x) {
  if (is_complex(x.dtype())) fail(GPULIB_ERROR_TYPE, "complex numbers have no minimum or maximum");
}

Array extreme(const Array& x, const Dims& axes, int combine) {
  require_ordered(x);
  if (reduced_count(x, axes) == 0) {
    fail(GPULIB_ERROR_VALUE, "an empty range of shape {} has no minimum or maximum",
         describe(x.shape()));
  }
  return fold(x, axes, combine, x.dtype(),
              [](const Value& value) { return value.re.cast(widened(value.type())); });
}

Array extreme_of_numbers(const Array& x, const Dims& axes, int combine) {
  if (!is_floating(x.dtype())) return extreme(x, axes, combine);
  const Array missing = operate(Op::is_nan, x);
  const Scalar neutral = from_bits<double>(identity_bits(combine, GPULIB_FLOAT64));
  return choose(reduce(GPULIB_ALL, missing, axes), Scalar(std::numeric_limits<double>::quiet_NaN()),
                extreme(choose(missing, neutral, x), axes, combine));
}

Array extreme_position(const Array& x, Dims axes, int combine);

/// Of a long vector. The one long pass keeps no positions: it finds the extreme of each block. The
/// winning block is then searched, with whatever follows the last whole one.
Array extreme_position_by_blocks(const Array& x, int combine) {
  const int64_t blocks = x.size() / search_block, covered = blocks * search_block;
  const Array table = reshape(slice(x, 0, 0, covered), {blocks, search_block});
  const Array winner = extreme_position(flatten(extreme(table, {1}, combine)), {0}, combine);
  const auto place = [&](const Value& block, const Value& step) {
    const Expr start = select(step.re < search_block, block.re * search_block,
                              Expr::parameter(GPULIB_INT64, covered - search_block));
    return start + step.re;
  };
  const Array places =
      map(place, winner, positions(x.context(), search_block + x.size() - covered));
  const Array step = extreme_position(gather(x, 0, {places}, GPULIB_INDEX_CLIP), {0}, combine);
  return map(place, winner, step);
}

Array extreme_position(const Array& x, Dims axes, int combine) {
  require_ordered(x);
  if (std::ssize(axes) == x.rank() && x.layout.is_packed() && !x.storage->is_pending() &&
      x.bytes() >= min_programs_searched * x.context().program_cost())
    return reshape(extreme_position_by_blocks(flatten(x), combine), Dims(x.rank(), 1));
  std::ranges::sort(axes);
  Dims shape(x.rank(), 1);
  for (const int64_t axis : axes) shape[axis] = x.shape()[axis];
  const int64_t count = reduced_count(x, axes);
  const Array numbered = reshape(positions(x.context(), count), shape);
  if (size_of(x.dtype()) <= 4 && count <= UINT32_MAX) {
    // One pass finds the least word that has a rank in its upper half and a position in its lower.
    const auto pack = [&](const Value& value, const Value& position) {
      const Expr key = comparison_key(value.re);
      const Expr rank =
          combine == GPULIB_OP_MAX ? ~key : select(is_nan(value.re), key.like(0), key);
      return rank.cast(GPULIB_UINT64) << 32 | position.re.cast(GPULIB_UINT64);
    };
    return map([](const Value& word) { return word.re.cast(GPULIB_UINT32).cast(GPULIB_INT64); },
               extreme(map(pack, x, numbered), axes, GPULIB_OP_MIN));
  }
  x.storage->read(true);
  const auto candidate = [](const Value& value, const Value& wanted, const Value& position) {
    return select(equal(value.re, wanted.re) | is_nan(value.re), position.re,
                  position.re.like(INT64_MAX));
  };
  return extreme(map(candidate, x, extreme(x, axes, combine), numbered), axes, GPULIB_OP_MIN);
}

Array sum_of_squares(const Array& x, const Dims& axes) {
  return fold(x, axes, GPULIB_OP_ADD, GPULIB_FLOAT64, [](const Value& value) {
    const Value wide = value.each_part([](const Expr& part) { return part.cast(GPULIB_FLOAT64); });
    return wide.im ? wide.re * wide.re + wide.im * wide.im : wide.re * wide.re;
  });
}

/// In float64.
Array squared_deviations(const Array& x, const Dims& axes) {
  x.storage->read(true);
  if (x.dtype() != GPULIB_FLOAT32 || x.size() == 0)
    return sum_of_squares(operate(Op::sub, x, mean(x, axes)), axes);
  // One pass, from the first element instead of the mean. What cancels is at most the count times
  // the result, and float64 has those bits to spare.
  Array first = x;
  first.layout.shape = reduced_shape(x.shape(), axes);
  const Array offsets = map(
      [](const Value& value, const Value& origin) {
        return value.re.cast(GPULIB_FLOAT64) - origin.re.cast(GPULIB_FLOAT64);
      },
      x, first);
  const Expr count = Expr::parameter(GPULIB_FLOAT64, reduced_count(x, axes));
  const Array squares = sum_of_squares(offsets, axes);
  return map([&](const Value& square,
                 const Value& total) { return max(square.re - total.re * total.re / count, 0); },
             squares, sum(offsets, axes, GPULIB_FLOAT64));
}

Array real_scan(int combine, const Array& x, int axis) {
  // What must be computed or packed first is then scanned in place.
  const Array terms = cast(x, widened(x.dtype()));
  const bool is_ready = !terms.storage->is_pending() && terms.layout.is_packed();
  const Array input = is_ready ? packed(terms) : scratch_copy(terms);
  const Array output =
      is_ready ? Array::allocate(x.context(), input.dtype(), Layout::packed(x.shape())) : input;
  if (x.size() > 0) {
    const int64_t length = x.shape()[axis], inner = output.layout.strides[axis];
    dispatch(x.context(), gpulib_scan{input.dtype(), combine, x.size() / length / inner, length,
                                      inner, input.address(), output.address()});
  }
  return cast(output, x.dtype());
}

}  // namespace

Array reduce(gpulib_reduction kind, const Array& x, const Dims& given_axes, DType dtype) {
  const Dims axes = checked_axes(given_axes, x.rank());
  const auto truth = [](DType type) {
    return [type](const Value& value) { return value.cast(GPULIB_BOOL).re.cast(type); };
  };
  switch (kind) {
    case GPULIB_SUM: return sum(x, axes, total_type(x.dtype(), dtype));
    case GPULIB_PRODUCT: return product(x, axes, total_type(x.dtype(), dtype));
    case GPULIB_MEAN: return mean(x, axes);
    case GPULIB_MIN: return extreme(x, axes, GPULIB_OP_MIN);
    case GPULIB_MAX: return extreme(x, axes, GPULIB_OP_MAX);
    case GPULIB_NANMIN: return extreme_of_numbers(x, axes, GPULIB_OP_MIN);
    case GPULIB_NANMAX: return extreme_of_numbers(x, axes, GPULIB_OP_MAX);
    case GPULIB_ARGMIN: return extreme_position(x, axes, GPULIB_OP_MIN);
    case GPULIB_ARGMAX: return extreme_position(x, axes, GPULIB_OP_MAX);
    case GPULIB_ALL: return fold(x, axes, GPULIB_OP_MIN, GPULIB_BOOL, truth(GPULIB_INT32));
    case GPULIB_ANY: return fold(x, axes, GPULIB_OP_MAX, GPULIB_BOOL, truth(GPULIB_INT32));
    case GPULIB_COUNT_NONZERO:
      return fold(x, axes, GPULIB_OP_ADD, GPULIB_INT64, truth(GPULIB_INT64));
    default: fail(GPULIB_ERROR_VALUE, "{} is not a reduction", kind);
  }
}

Array rounded_sum(const Array& x, int64_t axis, DType type) {
  return real_total(GPULIB_OP_ADD, x, {checked_axis(axis, x.rank())}, x.dtype(), 0, type);
}

Array reduce_all(gpulib_reduction kind, const Array& x) {
  return reshape(reduce(kind, x, axes_up_to(x.rank())), {});
}

Array variance(const Array& x, const Dims& given_axes, double correction) {
  const Dims axes = checked_axes(given_axes, x.rank());
  const Array squares = squared_deviations(x, axes);
  const double freedom = static_cast<double>(reduced_count(x, axes)) - correction;
  const Scalar divisor = freedom > 0 ? freedom : std::numeric_limits<double>::quiet_NaN();
  return cast(operate(Op::div, squares, divisor),
              is_inexact(x.dtype()) ? real_type(x.dtype()) : GPULIB_FLOAT64);
}

Array drop_axes(Array reduced, const Dims& axes) {
  uint64_t dropped = 0;
  for (const int64_t axis : axes) dropped |= uint64_t{1} << checked_axis(axis, reduced.rank());
  for (Dims* words : {&reduced.layout.shape, &reduced.layout.strides}) {
    size_t kept = 0;
    for (size_t d = 0; d < words->size(); ++d) {
      if (!(dropped >> d & 1)) (*words)[kept++] = (*words)[d];
    }
    words->resize(kept);
  }
  return reduced;
}

Array scan(gpulib_reduction kind, const Array& x, int64_t given_axis, DType dtype) {
  if (kind != GPULIB_SUM && kind != GPULIB_PRODUCT)
    fail(GPULIB_ERROR_VALUE, "a scan is a sum or a product");
  const int axis = checked_axis(given_axis, x.rank());
  const Array terms = cast(x, total_type(x.dtype(), dtype));
  if (!is_complex(terms.dtype()))
    return real_scan(kind == GPULIB_SUM ? GPULIB_OP_ADD : GPULIB_OP_MUL, terms, axis);
  if (kind == GPULIB_PRODUCT) return complex_running_product(terms, axis);
  return operate(Op::make_complex, real_scan(GPULIB_OP_ADD, operate(Op::real, terms), axis),
                 real_scan(GPULIB_OP_ADD, operate(Op::imaginary, terms), axis));
}

}  // namespace gpulib
