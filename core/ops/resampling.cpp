#include "core/ops/resampling.hpp"

#include <algorithm>

#include "core/ops/creation.hpp"
#include "core/ops/elementwise.hpp"
#include "core/ops/indexing.hpp"
#include "core/ops/reduction.hpp"
#include "core/ops/views.hpp"

namespace gpulib {
namespace {

constexpr int max_interpolated_rank = 3;

Expr integer(int64_t value) { return Expr::parameter(GPULIB_INT64, value); }

DType blending_type(DType type) { return is_inexact(type) ? type : GPULIB_FLOAT64; }

/// A point that falls on a sample takes it exactly, even beside an infinity or a NaN.
Value blend(const Value& low, const Value& high, const Expr& fraction) {
  const auto part = [&](const Expr& a, const Expr& b) {
    return select(equal(fraction, 0), a, a + (b - a) * fraction);
  };
  return {part(low.re, high.re), low.im ? part(low.im, high.im) : Expr()};
}

void check_new_shape(const Array& x, const Dims& shape) {
  if (shape.size() != x.shape().size() || checked_size(shape) == 0 || x.size() == 0) {
    fail(GPULIB_ERROR_VALUE, "cannot resample shape {} to {}", describe(x.shape()),
         describe(shape));
  }
}

/// `count` samples along one axis, the i-th at i * numerator / denominator.
Array resample(const Array& x, int axis, int64_t count, int64_t numerator, int64_t denominator,
               bool linear) {
  if (count == x.shape()[axis] && numerator == denominator) return x;
  const Array scaled = arange(x.context(), GPULIB_INT64, count, 0, numerator);
  const Array below = packed(operate(Op::trunc_div, scaled, Scalar(denominator)));
  Array low = gather(x, axis, {below}, GPULIB_INDEX_CLIP);
  if (!linear) return low;
  const Array high = gather(x, axis, {operate(Op::add, below, Scalar(1))}, GPULIB_INDEX_CLIP);
  const Array fraction =
      operate(Op::div, operate(Op::mod, scaled, Scalar(denominator)), Scalar(denominator));
  const DType type = blending_type(x.dtype());
  const auto mix = [&](const Value& a, const Value& b, const Value& weight) {
    return blend(a.cast(type), b.cast(type), weight.re.cast(real_type(type)));
  };
  return map(mix, low, high, along(fraction, axis, x.rank()));
}

Array averaged(const Array& x, int axis, int64_t count) {
  Dims groups = x.shape();
  groups[axis] /= count;
  groups.insert(axis, count);
  return drop_axes(reduce(GPULIB_MEAN, reshape(x, groups), {axis + 1}), {axis + 1});
}

Array finished(const Array& result, const Array& x) {
  return result.storage == x.storage ? copy(x) : cast(result, x.dtype());
}

}  // namespace

Array interpolate(const Array& x, const std::vector<Array>& coordinates) {
  if (std::ssize(coordinates) != x.rank() || x.rank() < 1 || x.rank() > max_interpolated_rank ||
      x.size() == 0) {
    fail(GPULIB_ERROR_VALUE,
         "cannot interpolate shape {} with {} coordinates; it takes one for each of 1 to {} axes",
         describe(x.shape()), coordinates.size(), max_interpolated_rank);
  }
  std::vector<const Array*> points;
  for (const Array& coordinate : coordinates) {
    if (is_complex(coordinate.dtype())) fail(GPULIB_ERROR_TYPE, "coordinates cannot be complex");
    require_same_context(x.context(), coordinate.context());
    points.push_back(&coordinate);
  }
  const Layout frame = common_frame(points);
  const DType type = blending_type(x.dtype());
  std::vector<Expr> corners = {integer(x.layout.offset)}, fractions;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Expr given =
        coordinates[axis].read(frame).re.cast(blending_type(coordinates[axis].dtype()));
    const int64_t last = x.shape()[axis] - 1;
    const Expr inside = min(max(given, 0), Expr::parameter(given.type(), last)),
               below = floor(inside);
    const Expr limit = integer(last), stride = integer(x.layout.strides[axis]);
    const Expr index = min(below.cast(GPULIB_INT64), limit);
    const Expr low = index * stride, high = min(index + 1, limit) * stride;
    fractions.push_back((inside - below).cast(real_type(type)));
    std::vector<Expr> doubled;
    for (const Expr& corner : corners) doubled.insert(doubled.end(), {corner + low, corner + high});
    corners = std::move(doubled);
  }
  std::vector<Value> values;
  values.reserve(corners.size());
  for (const Expr& corner : corners) {
    values.push_back(x.storage->read(true)
                         .each_part([&](const Expr& part) { return part.at(corner); })
                         .cast(type));
  }
  for (; !fractions.empty(); fractions.pop_back()) {
    for (size_t i = 0; i < values.size() / 2; ++i)
      values[i] = blend(values[2 * i], values[2 * i + 1], fractions.back());
    values.resize(values.size() / 2);
  }
  return Array::pending(x.context(), frame, values[0].cast(x.dtype()));
}

Array congrid(const Array& x, const Dims& shape, bool linear, bool minus_one) {
  check_new_shape(x, shape);
  Array result = x;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int64_t less = minus_one && shape[axis] > 1 ? 1 : 0;
    result =
        resample(result, axis, shape[axis], x.shape()[axis] - less, shape[axis] - less, linear);
  }
  return finished(result, x);
}

Array rebin(const Array& x, const Dims& shape, bool sample) {
  check_new_shape(x, shape);
  Array result = x;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int64_t from = x.shape()[axis], to = shape[axis];
    if (std::max(from, to) % std::min(from, to) != 0) {
      fail(GPULIB_ERROR_VALUE, "rebin needs whole factors, which {} to {} is not",
           describe(x.shape()), describe(shape));
    }
    result = to < from && !sample ? averaged(result, axis, to)
                                  : resample(result, axis, to, from, to, !sample);
  }
  return finished(result, x);
}

}  // namespace gpulib
