#include <complex>
#include <unsupported/Eigen/FFT>
#include <vector>

#include "backends/host/host.hpp"
#include "core/device/iteration.hpp"

namespace gpulib::host {
namespace {

using Complex = std::complex<double>;
using Signal = std::vector<Complex>;

/// Transforms packed data along the dimension that has this length and stride.
void transform_lines(Signal& data, size_t length, size_t stride, bool inverse) {
  if (length == 1) return;
  Eigen::FFT<double> fft;
  fft.SetFlag(Eigen::FFT<double>::Unscaled);
  Signal line(length), result(length);
  for (size_t index = 0; index < data.size() / length; ++index) {
    Complex* first = &data[index / stride * stride * length + index % stride];
    for (size_t i = 0; i < length; ++i) line[i] = first[i * stride];
    if (inverse) {
      fft.inv(result, line);
    } else {
      fft.fwd(result, line);
    }
    for (size_t i = 0; i < length; ++i) first[i * stride] = result[i];
  }
}

/// Cuts rows of a real signal's spectrum to their first half, or completes them by symmetry.
Signal resize_rows(const Signal& data, size_t from, size_t to) {
  Signal resized;
  for (size_t row = 0; row < data.size(); row += from) {
    for (size_t i = 0; i < to; ++i) {
      resized.push_back(i < from ? data[row + i] : std::conj(data[row + to - i]));
    }
  }
  return resized;
}

template <typename Real>
void transform_as(const gpulib_transform& job) {
  const bool from_real = job.kind == GPULIB_FFT_FROM_REAL, to_real = job.kind == GPULIB_FFT_TO_REAL;
  const bool inverse = to_real || job.kind == GPULIB_FFT_INVERSE;
  const size_t last = job.lengths[job.rank - 1];
  const size_t row = from_real || to_real ? last / 2 + 1 : last;

  Signal data(sizes_of(job).input * job.batch);
  for (size_t i = 0; i < data.size(); ++i) {
    data[i] =
        from_real ? pointer_to<Real>(job.input)[i] : pointer_to<std::complex<Real>>(job.input)[i];
  }
  if (!to_real) transform_lines(data, last, 1, inverse);
  if (from_real) data = resize_rows(data, last, row);
  size_t stride = row;
  for (int d = job.rank - 2; d >= 0; stride *= job.lengths[d--]) {
    transform_lines(data, job.lengths[d], stride, inverse);
  }
  if (to_real) {
    data = resize_rows(data, row, last);
    transform_lines(data, last, 1, inverse);
  }
  for (size_t i = 0; i < data.size(); ++i) {
    if (to_real) {
      pointer_to<Real>(job.output)[i] = static_cast<Real>(data[i].real());
    } else {
      pointer_to<std::complex<Real>>(job.output)[i] = data[i];
    }
  }
}

}  // namespace

void transform(const gpulib_transform& transform) {
  return transform.dtype == GPULIB_COMPLEX64 ? transform_as<float>(transform)
                                             : transform_as<double>(transform);
}

}  // namespace gpulib::host
