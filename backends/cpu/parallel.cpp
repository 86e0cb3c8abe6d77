#include "backends/cpu/parallel.hpp"

#include <omp.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <vector>

#include "core/base/diagnostics.hpp"
#include "core/base/numbers.hpp"

namespace gpulib::cpu {
namespace {

bool forked = false;

// The setting is for OpenBLAS and FFTW, which start parallel regions of their own.
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] {
  forked = true;
  omp_set_num_threads(1);
});

/// How many more threads can exist at once, up to `wanted`.
int try_threads(int wanted) {
  std::vector<pthread_t> started(wanted);
  std::mutex gate;
  const auto wait = [](void* mutex) -> void* {
    const std::scoped_lock lock(*static_cast<std::mutex*>(mutex));
    return nullptr;
  };
  int count = 0;
  gate.lock();
  while (count < wanted && pthread_create(&started[count], nullptr, wait, &gate) == 0) ++count;
  gate.unlock();
  for (int i = 0; i < count; ++i) pthread_join(started[i], nullptr);
  return count;
}

}  // namespace

int thread_count() { return forked ? 1 : omp_get_max_threads(); }

int start_team() {
  // Each of the host's threads has a team of its own.
  thread_local int started = 1;
  const int wanted = thread_count();
  if (wanted <= started) return wanted;
  const int possible = started + try_threads(wanted - started);
  if (possible < wanted) {
    // Half are left for the host, and for threads that the system still counts as they end.
    omp_set_num_threads((started + possible) / 2);
    trace("only {} of {} threads can start", possible, wanted);
  }
#pragma omp parallel
  _mm_sfence();
  return started = thread_count();
}

int64_t max_cached_output() {
  // Virtual machines report the whole socket's cache, so a typical share for each core is assumed.
  constexpr int64_t least = int64_t{16} << 20, per_thread = int64_t{3} << 20;
  return std::max(least, per_thread * thread_count());
}

void parallel(int64_t max_threads, const std::function<void(int, int)>& body) {
  const auto threads =
      static_cast<int>(max_threads <= 1 ? 1 : std::min<int64_t>(max_threads, start_team()));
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

void parallel_tasks(int64_t count, Sharing sharing, const std::function<void(int64_t)>& body) {
  const auto take = [&](int64_t begin, int64_t end, int64_t step) {
    body(sharing.backwards ? end - 1 - step : begin + step);
  };
  if (!sharing.helps)
    return parallel_ranges(count, true, [&](int64_t begin, int64_t end) {
      for (int64_t step = 0; step < end - begin; ++step) take(begin, end, step);
    });
  struct alignas(64) Share {
    std::atomic<int64_t> taken = 0;
  };
  const int64_t team = std::min<int64_t>(count, thread_count());
  std::vector<Share> shares(team);
  parallel(team, [&](int thread, int) {
    for (int64_t turn = 0; turn < team; ++turn) {
      const int64_t owner = (thread + turn) % team, begin = count * owner / team,
                    end = count * (owner + 1) / team;
      std::atomic<int64_t>& taken = shares[owner].taken;
      for (int64_t step = 0; taken < end - begin && (step = taken++) < end - begin;)
        take(begin, end, step);
    }
  });
}

}  // namespace gpulib::cpu
