#include "core/ops/fourier.hpp"

#include <algorithm>
#include <cmath>

#include "core/ops/creation.hpp"
#include "core/ops/indexing.hpp"
#include "core/ops/views.hpp"
#include "core/runtime/dispatch.hpp"

namespace gpulib {
namespace {

constexpr int max_backend_rank = 3;

Array resized(const Array& x, int axis, int64_t extent) {
  if (x.shape()[axis] >= extent) return slice(x, axis, 0, extent);
  Dims padding = x.shape();
  padding[axis] = extent - padding[axis];
  return concatenate({x, full(x.context(), x.dtype(), padding, 0)}, axis);
}

/// The spectrum of a real signal is conjugate-symmetric at frequency 0 of the halved axis, and at
/// its highest if the length is even. Libraries differ in what they make of anything else there,
/// so those planes are replaced by their symmetric parts, which is what NumPy's result amounts to.
void make_symmetric(const Array& spectrum, const Dims& lengths) {
  const int last = spectrum.rank() - 1;
  const Array planes =
      slice(spectrum, last, {0, lengths.back() % 2 == 0 ? 2 : 1, lengths.back() / 2});
  Array opposite = planes;
  for (int axis = spectrum.rank() - static_cast<int>(lengths.size()); axis < last; ++axis) {
    const Array negated = arange(spectrum.context(), GPULIB_INT64, planes.shape()[axis], 0, -1);
    opposite = gather(opposite, axis, {negated}, GPULIB_INDEX_WRAP);
  }
  const auto average = [](const Value& z, const Value& other) {
    return Value(z.re * 0.5 + other.re * 0.5, z.im * 0.5 - other.im * 0.5);
  };
  assign(planes, map(average, planes, opposite));
}

/// One call to the backend, over at most three axes.
Array transform(const Array& x, gpulib_fft_kind kind, const Dims& axes, const Dims& lengths) {
  const Dims order = axes_ending_with(axes, x.rank());
  const Array moved = transpose(x, order);
  const bool to_real = kind == GPULIB_FFT_TO_REAL;
  Array input = to_real ? scratch_copy(moved) : packed(moved);
  // Vendors' real transforms need the alignment of a complex number.
  if (input.address() % size_of(complex_type(x.dtype())) != 0) input = packed(copy(input));
  Dims shape = input.shape();
  shape.back() = kind == GPULIB_FFT_FROM_REAL ? lengths.back() / 2 + 1 : lengths.back();
  const DType complex = complex_type(x.dtype());
  const Array output =
      Array::allocate(x.context(), to_real ? real_type(complex) : complex, Layout::packed(shape));
  if (output.size() > 0) {
    if (to_real) {
      make_symmetric(input, lengths);
      input.storage->memory_for_writing();
    }
    gpulib_transform job{
        complex, kind, static_cast<int32_t>(axes.size()), {}, 1, input.address(), output.address()};
    std::ranges::copy(lengths, job.lengths);
    for (size_t d = 0; d + axes.size() < shape.size(); ++d) job.batch *= shape[d];
    dispatch(x.context(), job);
  }
  return transpose(output, inverse_permutation(order));
}

/// Splits off the leading axes where the backend cannot take them all at once.
Array transform_any_rank(const Array& x, gpulib_fft_kind kind, const Dims& axes,
                         const Dims& lengths) {
  const bool to_real = kind == GPULIB_FFT_TO_REAL;
  if (std::ssize(axes) <= max_backend_rank) return transform(x, kind, axes, lengths);
  const auto head = [&](const Dims& all) {
    return Dims(all.begin(), all.end() - max_backend_rank);
  };
  const auto tail = [&](const Dims& all) { return Dims(all.end() - max_backend_rank, all.end()); };
  if (to_real) {
    return transform(transform_any_rank(x, GPULIB_FFT_INVERSE, head(axes), head(lengths)), kind,
                     tail(axes), tail(lengths));
  }
  const gpulib_fft_kind rest = kind == GPULIB_FFT_FROM_REAL ? GPULIB_FFT_FORWARD : kind;
  return transform_any_rank(transform(x, kind, tail(axes), tail(lengths)), rest, head(axes),
                            head(lengths));
}

}  // namespace

Array fourier_transform(const Array& x, gpulib_fft_kind kind, const Dims& given_axes,
                        const Dims& given_lengths, gpulib_fft_scale scale) {
  if (kind < GPULIB_FFT_FORWARD || kind > GPULIB_FFT_TO_REAL)
    fail(GPULIB_ERROR_VALUE, "{} is not a kind of FFT", kind);
  if (scale < GPULIB_SCALE_NONE || scale > GPULIB_SCALE_N)
    fail(GPULIB_ERROR_VALUE, "{} is not an FFT scale", scale);
  if (kind == GPULIB_FFT_FROM_REAL && is_complex(x.dtype()))
    fail(GPULIB_ERROR_TYPE, "a real FFT cannot take {}", name_of(x.dtype()));
  const Dims axes = checked_axes(given_axes, x.rank());
  if (axes.empty()) fail(GPULIB_ERROR_VALUE, "an FFT needs at least one axis");
  Dims lengths = given_lengths;
  if (lengths.empty()) {
    lengths = x.layout.permuted(axes).shape;
    if (kind == GPULIB_FFT_TO_REAL) lengths.back() = 2 * (lengths.back() - 1);
  }
  if (std::ranges::min(lengths) < 1)
    fail(GPULIB_ERROR_VALUE, "an FFT cannot have the lengths {}", describe(lengths));
  const auto points = static_cast<double>(checked_size(lengths));

  const DType type = is_inexact(x.dtype()) ? x.dtype() : GPULIB_FLOAT64;
  Array input = cast(x, kind == GPULIB_FFT_FROM_REAL ? type : complex_type(type));
  for (size_t i = 0; i < axes.size(); ++i) {
    const bool halved = kind == GPULIB_FFT_TO_REAL && i + 1 == axes.size();
    input = resized(input, static_cast<int>(axes[i]), halved ? lengths[i] / 2 + 1 : lengths[i]);
  }
  Array result = transform_any_rank(input, kind, axes, lengths);
  if (scale == GPULIB_SCALE_NONE) return result;
  const Expr factor =
      Expr::parameter(real_type(type), 1 / (scale == GPULIB_SCALE_N ? points : std::sqrt(points)));
  return map(
      [&](const Value& value) {
        return value.each_part([&](const Expr& part) { return part * factor; });
      },
      result);
}

}  // namespace gpulib
