#include "backends/cuda/blas.hpp"

#include <complex>

#include "core/base/shared_library.hpp"
#include "core/device/dtype.hpp"

namespace gpulib::cuda {
namespace {

// As in cublas_api.h.
struct Library {
  using Gemm = int(Handle, int, int, int64_t, int64_t, int64_t, const void*, Address, int64_t,
                   int64_t, Address, int64_t, int64_t, const void*, Address, int64_t, int64_t,
                   int64_t);
  static constexpr int allocation_failed = 3;

  int (*create)(Handle*) = nullptr;
  std::array<Gemm*, 4> gemm{};  // from FLOAT32 on

  Library() try {
    const SharedLibrary library(toolkit_candidates({"libcublas.so.13", "libcublas.so.12"}));
    library.bind(create, "cublasCreate_v2");
    for (size_t i = 0; i < gemm.size(); ++i)
      library.bind(gemm[i], text("cublas{}gemmStridedBatched_64", "SDCZ"[i]));
  } catch (const Error& error) {
    fail(GPULIB_ERROR_BACKEND, "matrix products on the GPU need cuBLAS, from the CUDA Toolkit ({})",
         error.what());
  }
};

void check(int status) {
  if (status == Library::allocation_failed) fail(GPULIB_ERROR_MEMORY, "cuBLAS is out of memory");
  if (status != 0) fail(GPULIB_ERROR_BACKEND, "cuBLAS failed with status {}", status);
}

}  // namespace

void Blas::multiply(const gpulib_product& job) {
  static const Library library;
  if (!handle_) check(library.create(&handle_));
  const std::complex<float> single_one = 1;
  const std::complex<double> double_one = 1, zero = 0;
  const void* one =
      real_type(job.dtype) == GPULIB_FLOAT32 ? static_cast<const void*>(&single_one) : &double_one;
  // cuBLAS is column-major, and a row-major a * b is its b * a.
  check(library.gemm[job.dtype - GPULIB_FLOAT32](
      handle_, job.b.transposed, job.a.transposed, job.n, job.m, job.k, one, job.b.address,
      job.b.leading, job.b.batch_stride, job.a.address, job.a.leading, job.a.batch_stride, &zero,
      job.c, job.n, job.m * job.n, job.batch));
}

}  // namespace gpulib::cuda
