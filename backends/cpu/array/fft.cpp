#include "backends/cpu/array/operations.hpp"

#ifdef GPULIB_FFTW
#include <fftw3.h>

#include "backends/cpu/parallel.hpp"
#include "core/device/iteration.hpp"

namespace gpulib::cpu {
namespace {

constexpr int64_t parallel_points = 1 << 15;

#define FFTW_API(Name, Type, prefix)                                    \
  struct Name {                                                         \
    using Real = Type;                                                  \
    using Complex = prefix##complex;                                    \
    using Plan = prefix##plan;                                          \
    static constexpr auto init_threads = prefix##init_threads;          \
    static constexpr auto set_threads = prefix##plan_with_nthreads;     \
    static constexpr auto plan_complex = prefix##plan_guru64_dft;       \
    static constexpr auto plan_from_real = prefix##plan_guru64_dft_r2c; \
    static constexpr auto plan_to_real = prefix##plan_guru64_dft_c2r;   \
    static constexpr auto run_complex = prefix##execute_dft;            \
    static constexpr auto run_from_real = prefix##execute_dft_r2c;      \
    static constexpr auto run_to_real = prefix##execute_dft_c2r;        \
    static constexpr auto destroy = prefix##destroy_plan;               \
  }
FFTW_API(Single, float, fftwf_);
FFTW_API(Double, double, fftw_);

/// Estimated rather than measured, so that planning is quick and results are the same on every run.
template <typename Api>
std::shared_ptr<void> make_plan(const gpulib_transform& job, int threads) {
  [[maybe_unused]] static const int ready = Api::init_threads();
  Api::set_threads(threads);
  fftw_iodim64 dimensions[3];
  int64_t input_stride = 1, output_stride = 1;
  for (int d = job.rank - 1; d >= 0; --d) {
    const int64_t length = job.lengths[d], halved = d == job.rank - 1 ? length / 2 + 1 : length;
    dimensions[d] = {length, input_stride, output_stride};
    input_stride *= job.kind == GPULIB_FFT_TO_REAL ? halved : length;
    output_stride *= job.kind == GPULIB_FFT_FROM_REAL ? halved : length;
  }
  const fftw_iodim64 batch{job.batch, input_stride, output_stride};
  using Real = typename Api::Real;
  using Complex = typename Api::Complex;
  const auto plan =
      job.kind == GPULIB_FFT_FROM_REAL
          ? Api::plan_from_real(job.rank, dimensions, 1, &batch, pointer_to<Real>(job.input),
                                pointer_to<Complex>(job.output), FFTW_ESTIMATE)
      : job.kind == GPULIB_FFT_TO_REAL
          ? Api::plan_to_real(job.rank, dimensions, 1, &batch, pointer_to<Complex>(job.input),
                              pointer_to<Real>(job.output), FFTW_ESTIMATE)
          : Api::plan_complex(job.rank, dimensions, 1, &batch, pointer_to<Complex>(job.input),
                              pointer_to<Complex>(job.output),
                              job.kind == GPULIB_FFT_FORWARD ? FFTW_FORWARD : FFTW_BACKWARD,
                              FFTW_ESTIMATE);
  if (!plan) fail(GPULIB_ERROR_BACKEND, "FFTW cannot plan this transform");
  return {plan, Api::destroy};
}

template <typename Api>
void transform_with(LruCache<std::shared_ptr<void>>& plans, const gpulib_transform& job) {
  const int threads = sizes_of(job).input * job.batch >= parallel_points ? thread_count() : 1;
  // A plan may be reused only on data that is aligned alike.
  const Hash key = Hash()
                       .add(job.dtype)
                       .add(job.kind)
                       .add(job.batch)
                       .add(threads)
                       .add(job.input % 64)
                       .add(job.output % 64)
                       .add_items(std::span(job.lengths, job.rank));
  const auto plan = static_cast<typename Api::Plan>(
      plans.get(key, [&] { return make_plan<Api>(job, threads); }).get());
  using Real = typename Api::Real;
  using Complex = typename Api::Complex;
  if (job.kind == GPULIB_FFT_FROM_REAL)
    return Api::run_from_real(plan, pointer_to<Real>(job.input), pointer_to<Complex>(job.output));
  if (job.kind == GPULIB_FFT_TO_REAL)
    return Api::run_to_real(plan, pointer_to<Complex>(job.input), pointer_to<Real>(job.output));
  Api::run_complex(plan, pointer_to<Complex>(job.input), pointer_to<Complex>(job.output));
}

}  // namespace

bool Fft::transform(const gpulib_transform& job) {
  job.dtype == GPULIB_COMPLEX64 ? transform_with<Single>(plans_, job)
                                : transform_with<Double>(plans_, job);
  return true;
}

}  // namespace gpulib::cpu

#else

bool gpulib::cpu::Fft::transform(const gpulib_transform&) { return false; }

#endif
