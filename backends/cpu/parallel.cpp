#include "backends/cpu/parallel.hpp"

#include <omp.h>
#include <pthread.h>

#include <algorithm>
#include <exception>
#include <mutex>

#include "core/base/numbers.hpp"

namespace gpulib::cpu {
namespace {

bool forked = false;

// The setting is for OpenBLAS and FFTW, which start parallel regions of their own.
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] {
  forked = true;
  omp_set_num_threads(1);
});

}  // namespace

int thread_count() { return forked ? 1 : omp_get_max_threads(); }

int64_t max_cached_output() {
  // Virtual machines report the whole socket's cache, so a typical share for each core is assumed.
  constexpr int64_t least = int64_t{16} << 20, per_thread = int64_t{3} << 20;
  return std::max(least, per_thread * thread_count());
}

void parallel(int64_t max_threads, const std::function<void(int, int)>& body) {
  const auto threads = static_cast<int>(std::min<int64_t>(max_threads, thread_count()));
  if (threads <= 1) return body(0, 1), _mm_sfence();
  std::exception_ptr failure;
  std::mutex mutex;
  // Always the whole team: GNU OpenMP ends the threads that a smaller one leaves out.
#pragma omp parallel
  try {
    const DefaultFloatingPoint mode;
    if (omp_get_thread_num() < threads)
      body(omp_get_thread_num(), std::min(threads, omp_get_num_threads()));
    _mm_sfence();
  } catch (...) {
    const std::scoped_lock lock(mutex);
    if (!failure) failure = std::current_exception();
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace gpulib::cpu
