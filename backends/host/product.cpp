#include <complex>
#include <vector>

#include "backends/host/host.hpp"

namespace gpulib::host {
namespace {

template <typename T>
T element(const gpulib_matrix& matrix, int64_t batch, int64_t row, int64_t column) {
  if (matrix.transposed) std::swap(row, column);
  return pointer_to<T>(matrix.address)[batch * matrix.batch_stride + row * matrix.leading + column];
}

template <typename T, typename Wide>
void multiply_as(const gpulib_product& product) {
  T* result = pointer_to<T>(product.c);
  for (int64_t batch = 0; batch < product.batch; ++batch) {
    for (int64_t row = 0; row < product.m; ++row) {
      for (int64_t column = 0; column < product.n; ++column) {
        Wide sum = 0;
        for (int64_t k = 0; k < product.k; ++k) {
          sum += Wide(element<T>(product.a, batch, row, k)) *
                 Wide(element<T>(product.b, batch, k, column));
        }
        *result++ = static_cast<T>(sum);
      }
    }
  }
}

}  // namespace

void multiply(const gpulib_product& product) {
  using Complex = std::complex<double>;
  switch (product.dtype) {
    case GPULIB_FLOAT32: return multiply_as<float, double>(product);
    case GPULIB_FLOAT64: return multiply_as<double, double>(product);
    case GPULIB_COMPLEX64: return multiply_as<std::complex<float>, Complex>(product);
    default: return multiply_as<Complex, Complex>(product);
  }
}

}  // namespace gpulib::host
