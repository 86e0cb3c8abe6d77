#include "core/device/scan.hpp"

#include <algorithm>

#include "backends/cpu/array/operations.hpp"
#include "backends/cpu/parallel.hpp"
#include "core/base/numbers.hpp"

namespace gpulib::cpu {
namespace {

constexpr int64_t chunk = 1 << 15, band_width = 512;

/// Independent accumulators, because one would wait for each of its additions.
template <typename T, typename Total, typename Combine>
Total fold(const T* input, int64_t count, Total identity, Combine combine) {
  std::array<Total, 8> lanes;
  lanes.fill(identity);
  for (int64_t i = 0; i < count; i += lanes.size()) {
#pragma GCC unroll 8
    for (size_t lane = 0; lane < lanes.size(); ++lane)
      lanes[lane] = combine(lanes[lane], static_cast<Total>(input[i + lane]));
  }
  for (const Total lane : lanes) identity = combine(identity, lane);
  return identity;
}

/// Contiguous lines, in chunks that start from the totals of the chunks before them.
template <typename T, typename Total, typename Combine>
void scan_contiguous(const gpulib_scan& job, Total identity, Combine combine) {
  const T* input = pointer_to<T>(job.input);
  const int64_t chunks = ceil_div(job.length, chunk), count = job.outer * chunks;
  const auto start = [&](int64_t index) {
    return index / chunks * job.length + index % chunks * chunk;
  };
  const bool large = job.outer * job.length > 2 * chunk;
  std::vector<Total> before(chunks > 1 ? count : 0, identity);
  parallel_ranges(std::ssize(before), large, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      if (i % chunks > 0) before[i] = fold(input + start(i - 1), chunk, identity, combine);
    }
  });
  for (int64_t i = 0; i < std::ssize(before); ++i) {
    if (i % chunks > 0) before[i] = combine(before[i - 1], before[i]);
  }
  parallel_ranges(count, large, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      scan_line(input + start(i), pointer_to<T>(job.output) + start(i),
                std::min(chunk, job.length - i % chunks * chunk), 1,
                chunks > 1 ? before[i] : identity, combine);
    }
  });
}

/// Strided lines, a band of neighbours at a time.
template <typename T, typename Total, typename Combine>
void scan_bands(const gpulib_scan& job, Total identity, Combine combine) {
  const int64_t bands = ceil_div(job.inner, band_width);
  parallel_ranges(job.outer * bands, job.outer * job.length * job.inner > chunk,
                  [&](int64_t begin, int64_t end) {
                    std::array<Total, band_width> running;
                    for (int64_t band = begin; band < end; ++band) {
                      const int64_t first = band % bands * band_width,
                                    width = std::min(band_width, job.inner - first);
                      std::fill_n(running.begin(), width, identity);
                      for (int64_t step = 0; step < job.length; ++step) {
                        const int64_t at = (band / bands * job.length + step) * job.inner + first;
                        const T* input = pointer_to<T>(job.input) + at;
                        T* output = pointer_to<T>(job.output) + at;
#pragma omp simd
                        for (int64_t i = 0; i < width; ++i) {
                          running[i] = combine(running[i], static_cast<Total>(input[i]));
                          output[i] = static_cast<T>(running[i]);
                        }
                      }
                    }
                  });
}

}  // namespace

void run_scan(const gpulib_scan& job) {
  visit_scan(job, [&]<typename T>(T, auto identity, auto combine) {
    job.inner == 1 ? scan_contiguous<T>(job, identity, combine)
                   : scan_bands<T>(job, identity, combine);
  });
}

}  // namespace gpulib::cpu
