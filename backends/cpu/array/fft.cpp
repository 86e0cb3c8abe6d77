#include "backends/cpu/array/operations.hpp"

#ifdef GPULIB_FFTW
#include <fftw3.h>

#include <algorithm>
#include <cstring>

#include "backends/cpu/parallel.hpp"
#include "core/base/headroom.hpp"
#include "core/base/numbers.hpp"
#include "core/device/dtype.hpp"
#include "core/device/iteration.hpp"

namespace gpulib::cpu {
namespace {

constexpr int64_t parallel_points = 1 << 15;
constexpr int64_t min_banded_length = 32, max_banded_length = 1 << 15;
constexpr int64_t cache_line = 64, band_bytes = 2 * cache_line, band_points = 1024;

int64_t input_size(const gpulib_transform& job) {
  return size_of(job.kind == GPULIB_FFT_FROM_REAL ? real_type(job.dtype) : job.dtype);
}
int64_t output_size(const gpulib_transform& job) {
  return size_of(job.kind == GPULIB_FFT_TO_REAL ? real_type(job.dtype) : job.dtype);
}

/// In bytes. Padding keeps lines aligned, and in different sets of the cache.
int64_t pitch(int64_t elements, int64_t size, int64_t padding) {
  return padding == 0 ? elements * size : round_up(elements * size, padding) + padding;
}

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

/// FFTW pads a length with a large prime factor, and needs several times the room for it.
void require_workspace(const gpulib_transform& job, int threads) {
  constexpr int64_t planner_bytes = int64_t{16} << 20, largest_radix = 13;
  int64_t elements = 0;
  for (const int64_t length : std::span(job.lengths, job.rank)) {
    int64_t rest = length;
    for (int64_t radix = 2; radix <= largest_radix; ++radix) {
      while (rest % radix == 0) rest /= radix;
    }
    const int64_t lines = std::min<int64_t>(sizes_of(job).input * job.batch / length + 1, threads);
    elements += (1 + lines) * length + 4 * (2 + lines) * rest;
  }
  require_headroom(planner_bytes + elements * size_of(job.dtype), "this FFT");
}

using Plans = LruCache<std::shared_ptr<void>>;

/// Estimated rather than measured, so that planning is quick and results are the same on every run.
/// `padding` is as for pitch().
template <typename Api>
std::shared_ptr<void> make_plan(const gpulib_transform& job, int threads, int64_t padding) {
  using Real = typename Api::Real;
  using Complex = typename Api::Complex;
  require_workspace(job, threads);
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
  const fftw_iodim64 batch{job.batch,
                           pitch(input_stride, input_size(job), padding) / input_size(job),
                           pitch(output_stride, output_size(job), padding) / output_size(job)};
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

/// The plan serves for other data that is aligned alike.
template <typename Api>
void* find_plan(Plans& plans, const gpulib_transform& job, int threads, int64_t padding = 0) {
  const int64_t fields[] = {job.dtype,
                            job.kind,
                            job.batch,
                            threads,
                            padding,
                            static_cast<int64_t>(job.input % 64),
                            static_cast<int64_t>(job.output % 64)};
  const Hash key = Hash().add_items(std::span(fields)).add_items(std::span(job.lengths, job.rank));
  return plans.get(key, [&] { return make_plan<Api>(job, threads, padding); }).get();
}

template <typename Api>
void execute(void* found, gpulib_fft_kind kind, Address input, Address output) {
  using Real = typename Api::Real;
  using Complex = typename Api::Complex;
  const auto plan = static_cast<typename Api::Plan>(found);
  if (kind == GPULIB_FFT_FROM_REAL)
    return Api::run_from_real(plan, pointer_to<Real>(input), pointer_to<Complex>(output));
  if (kind == GPULIB_FFT_TO_REAL)
    return Api::run_to_real(plan, pointer_to<Complex>(input), pointer_to<Real>(output));
  Api::run_complex(plan, pointer_to<Complex>(input), pointer_to<Complex>(output));
}

/// Calls move(element, its copy in `band`) for `width` neighbouring columns.
template <typename Complex, typename Move>
void each_in_band(Complex* columns, int64_t length, int64_t inner, int64_t width, Complex* band,
                  int64_t band_pitch, Move move) {
  constexpr int64_t rows_ahead = 16;
  for (int64_t i = 0; i < length; ++i) {
    Complex* row = columns + i * inner;
    for (int64_t at = 0; at <= band_bytes; at += cache_line)
      __builtin_prefetch(pointer_to(address_of(row) + rows_ahead * inner * sizeof(Complex) + at));
    for (int64_t column = 0; column < width; ++column)
      move(row[column], band[column * band_pitch + i]);
  }
}

/// Transforms the middle axis of [lines.batch][length][inner], a band of lines at a time in a
/// thread's own buffers. An estimated plan would walk the columns one by one, missing the cache.
template <typename Api>
void transform_axis(Heap& heap, Plans& plans, const gpulib_transform& lines, int64_t inner) {
  using Complex = std::complex<typename Api::Real>;
  const auto [inputs, outputs] = sizes_of(lines);
  const int64_t width =
      inner == 1 ? ceil_div(band_points, inputs) : band_bytes / int64_t{sizeof(Complex)};
  const int64_t in_bytes = inputs * input_size(lines),
                in_pitch = pitch(inputs, input_size(lines), cache_line);
  const int64_t out_bytes = outputs * output_size(lines),
                out_pitch = pitch(outputs, output_size(lines), cache_line);
  const int64_t own_bytes = width * (in_pitch + out_pitch), across = ceil_div(inner, width);
  const int64_t bands = inner == 1 ? ceil_div(lines.batch, width) : lines.batch * across;
  const auto buffers = heap.allocate(own_bytes * thread_count());
  gpulib_transform band = lines;
  band.batch = width;
  band.input = buffers->address();
  band.output = band.input + width * in_pitch;
  void* plan = find_plan<Api>(plans, band, 1, cache_line);
  parallel(bands, [&](int thread, int threads) {
    const Address in = band.input + thread * own_bytes, out = band.output + thread * own_bytes;
    std::memset(pointer_to(in), 0, width * in_pitch);
    for (int64_t index = bands * thread / threads; index < bands * (thread + 1) / threads;
         ++index) {
      if (inner == 1) {
        const int64_t first = index * width, count = std::min(width, lines.batch - first);
        for (int64_t i = 0; i < count; ++i)
          std::memcpy(pointer_to(in + i * in_pitch),
                      pointer_to(lines.input + (first + i) * in_bytes), in_bytes);
        execute<Api>(plan, lines.kind, in, out);
        for (int64_t i = 0; i < count; ++i)
          std::memcpy(pointer_to(lines.output + (first + i) * out_bytes),
                      pointer_to(out + i * out_pitch), out_bytes);
        continue;
      }
      const int64_t first = index % across * width, count = std::min(width, inner - first);
      Complex* columns =
          pointer_to<Complex>(lines.output) + index / across * inputs * inner + first;
      const int64_t apart = in_pitch / int64_t{sizeof(Complex)};
      each_in_band(columns, inputs, inner, count, pointer_to<Complex>(in), apart,
                   [](const Complex& element, Complex& copy) { copy = element; });
      execute<Api>(plan, lines.kind, in, out);
      each_in_band(columns, inputs, inner, count, pointer_to<Complex>(out), apart,
                   [](Complex& element, const Complex& copy) { element = copy; });
    }
  });
}

/// The last axis goes from input to output, and the others are done in place on the complex side.
template <typename Api>
void transform_by_axes(Heap& heap, Plans& plans, const gpulib_transform& job) {
  const bool to_real = job.kind == GPULIB_FFT_TO_REAL;
  const int64_t complex_points = job.batch * (to_real ? sizes_of(job).input : sizes_of(job).output);
  const int64_t last = job.lengths[job.rank - 1];
  int64_t inner = job.kind >= GPULIB_FFT_FROM_REAL ? last / 2 + 1 : last;
  const gpulib_transform rows{job.dtype, job.kind,  1, {last}, complex_points / inner,
                              job.input, job.output};
  if (!to_real) transform_axis<Api>(heap, plans, rows, 1);
  const Address data = to_real ? job.input : job.output;
  const gpulib_fft_kind kind =
      to_real || job.kind == GPULIB_FFT_INVERSE ? GPULIB_FFT_INVERSE : GPULIB_FFT_FORWARD;
  for (int d = job.rank - 2; d >= 0; inner *= job.lengths[d--]) {
    transform_axis<Api>(
        heap, plans,
        {job.dtype, kind, 1, {job.lengths[d]}, complex_points / inner / job.lengths[d], data, data},
        inner);
  }
  if (to_real) transform_axis<Api>(heap, plans, rows, 1);
}

template <typename Api>
void transform_with(Heap& heap, Plans& plans, const gpulib_transform& job) {
  const bool is_large = sizes_of(job).input * job.batch >= parallel_points;
  if (is_large) require_workspace(job, start_team());
  const auto [shortest, longest] = std::ranges::minmax(std::span(job.lengths, job.rank));
  if (is_large && job.rank > 1 && shortest >= min_banded_length && longest <= max_banded_length)
    return transform_by_axes<Api>(heap, plans, job);
  execute<Api>(find_plan<Api>(plans, job, is_large ? thread_count() : 1), job.kind, job.input,
               job.output);
}

}  // namespace

bool Fft::transform(Heap& heap, const gpulib_transform& job) {
  job.dtype == GPULIB_COMPLEX64 ? transform_with<Single>(heap, plans_, job)
                                : transform_with<Double>(heap, plans_, job);
  return true;
}

}  // namespace gpulib::cpu

#else

bool gpulib::cpu::Fft::transform(Heap&, const gpulib_transform&) { return false; }

#endif
