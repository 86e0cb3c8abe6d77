#include <algorithm>
#include <atomic>
#include <complex>
#include <optional>

#include "backends/cpu/array/operations.hpp"
#include "backends/cpu/parallel.hpp"
#include "core/base/diagnostics.hpp"
#include "core/base/headroom.hpp"
#include "core/base/shared_library.hpp"
#include "core/device/dtype.hpp"

namespace gpulib::cpu {
namespace {

/// The Fortran interface, in which the four types differ only in what the pointers point to.
using Gemm = void(const char*, const char*, const int*, const int*, const int*, const void*,
                  Address, const int*, Address, const int*, const void*, Address, const int*);
using Gemms = std::array<Gemm*, 4>;  // from FLOAT32 on

std::optional<Gemms> load_openblas() try {
  // The OpenMP build shares this backend's threads; another build would compete with them.
  const SharedLibrary library({"/usr/lib/x86_64-linux-gnu/openblas-openmp/libopenblas.so.0",
                               "libopenblaso.so.0", "libopenblas.so.0"});
  Gemms gemms{};
  for (size_t i = 0; i < gemms.size(); ++i) library.bind(gemms[i], text("{}gemm_", "sdcz"[i]));
  return gemms;
} catch (const Error& error) {
  trace("OpenBLAS is not available: {}", error.what());
  return std::nullopt;
}

}  // namespace

bool run_product(const gpulib_product& job) {
  // OpenBLAS takes a buffer for each thread and one more, and retries for ever if it cannot.
  constexpr int64_t buffer_bytes = int64_t{136} << 20, spare_buffers = 2;
  static std::atomic<bool> has_room = false;
  const int threads = start_team();
  if (!has_room && !(has_room = has_headroom((threads + spare_buffers) * buffer_bytes))) {
    trace("there is no room for OpenBLAS's buffers");
    return false;
  }
  static const std::optional<Gemms> gemms = load_openblas();
  if (!gemms || std::max({job.m, job.n, job.k, job.a.leading, job.b.leading}) > INT32_MAX)
    return false;
  const auto narrow = [](auto... sizes) { return std::array{static_cast<int>(sizes)...}; };
  const auto [m, n, k, a_leading, b_leading] =
      narrow(job.m, job.n, job.k, job.a.leading, job.b.leading);
  const std::complex<float> single_one = 1;
  const std::complex<double> double_one = 1, zero = 0;
  const void* one =
      real_type(job.dtype) == GPULIB_FLOAT32 ? static_cast<const void*>(&single_one) : &double_one;
  for (int64_t batch = 0; batch < job.batch; ++batch) {
    const int64_t step = batch * size_of(job.dtype);
    // BLAS is column-major, and a row-major a * b is its b * a.
    (*gemms)[job.dtype - GPULIB_FLOAT32](job.b.transposed ? "T" : "N", job.a.transposed ? "T" : "N",
                                         &n, &m, &k, one, job.b.address + step * job.b.batch_stride,
                                         &b_leading, job.a.address + step * job.a.batch_stride,
                                         &a_leading, &zero, job.c + step * job.m * job.n, &n);
  }
  return true;
}

}  // namespace gpulib::cpu
