#include "core/ops/creation.hpp"

#include "core/ops/views.hpp"

namespace gpulib {
namespace {

Array sequence(Context& context, int64_t count, Value value) {
  return Array::pending(context, Layout::packed({count}), std::move(value));
}

/// start + position * step in `type`, part by part.
Value progression(DType type, int64_t count, const Value& start, const Value& step) {
  const Expr position = Expr::position(count).cast(real_type(type));
  return {start.re + position * step.re, start.im ? start.im + position * step.im : Expr()};
}

}  // namespace

Value checked_parameter(DType dtype, const Scalar& value) {
  if (is_complex(value.type()) && !is_complex(dtype)) {
    fail(GPULIB_ERROR_TYPE, "the complex number {} cannot be {}", value.describe(), name_of(dtype));
  }
  if (is_integer(dtype) && is_integer(value.type()) && !value.fits(dtype)) {
    fail(GPULIB_ERROR_RANGE, "the integer {} is out of range for {}", value.describe(),
         name_of(dtype));
  }
  return Value::parameter(dtype, value);
}

Array full(Context& context, DType dtype, const Dims& shape, const Scalar& value) {
  checked_size(shape);
  return Array::pending(context, Layout::packed(shape), checked_parameter(dtype, value));
}

Array positions(Context& context, int64_t count) {
  return sequence(context, count, Expr::position(count));
}

Array arange(Context& context, DType dtype, int64_t count, const Scalar& start,
             const Scalar& step) {
  DType wide = GPULIB_INT64;
  if (is_inexact(start.type()) || is_inexact(step.type()) || is_inexact(dtype)) {
    wide = is_complex(dtype) ? GPULIB_COMPLEX128 : GPULIB_FLOAT64;
  }
  const Value value =
      progression(wide, count, Value::parameter(wide, start), Value::parameter(wide, step));
  return sequence(context, count, value.cast(dtype));
}

Array linspace(Context& context, DType dtype, int64_t count, const Scalar& start,
               const Scalar& stop, bool endpoint) {
  const DType wide = is_complex(dtype) ? GPULIB_COMPLEX128 : GPULIB_FLOAT64;
  const auto intervals = static_cast<double>(std::max<int64_t>(endpoint ? count - 1 : count, 1));
  const Scalar step((stop.real() - start.real()) / intervals,
                    (stop.imaginary() - start.imaginary()) / intervals);
  const Value first = checked_parameter(wide, start);
  Value value = progression(wide, count, first, Value::parameter(wide, step));
  // The ends are exact, whatever rounding or overflow does to the step.
  const Expr position = Expr::position(count);
  if (endpoint) {
    value = select(equal(position, Expr::parameter(GPULIB_INT64, count - 1)),
                   checked_parameter(wide, stop), value);
  }
  value = select(equal(position, 0), first, value);
  if (is_integer(dtype)) value = floor(value.re);
  return sequence(context, count, value.cast(dtype));
}

Array band(const Array& x, int64_t lowest, int64_t highest) {
  if (x.rank() < 2)
    fail(GPULIB_ERROR_VALUE, "shape {} is not that of a matrix", describe(x.shape()));
  const auto keep = [&](const Value& value, const Value& row, const Value& column) {
    const Expr diagonal = column.re - row.re;
    const Expr inside = (diagonal >= Expr::parameter(GPULIB_INT64, lowest)) &
                        (diagonal <= Expr::parameter(GPULIB_INT64, highest));
    return select(inside, value, Value::parameter(x.dtype(), 0));
  };
  return map(keep, x, along(positions(x.context(), x.shape()[x.rank() - 2]), 0, 2),
             positions(x.context(), x.shape().back()));
}

}  // namespace gpulib
