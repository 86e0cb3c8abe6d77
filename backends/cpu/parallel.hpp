#pragma once

#include <cstdint>
#include <functional>

namespace gpulib::cpu {

/// As OpenMP's settings say; 1 in a forked child, where OpenMP's threads no longer exist.
int thread_count();

/// Call before anything that may start OpenMP's threads, because OpenMP ends the process if it
/// cannot. Lowers thread_count() to what the system allows, and returns it.
int start_team();

/// A larger output would not stay in the caches, so is better written past them. parallel() ends
/// with the fence that such stores need.
int64_t max_cached_output();

/// Calls body(thread, threads) on at most `max_threads` threads, with default floating point, and
/// rethrows the first exception.
void parallel(int64_t max_threads, const std::function<void(int, int)>& body);

/// Calls body(begin, end) on consecutive shares of 0 to `count`, one for each thread.
template <typename Body>
void parallel_ranges(int64_t count, bool worthwhile, Body body) {
  if (!worthwhile || count < 2) return body(0, count);
  parallel(count, [&](int thread, int threads) {
    body(count * thread / threads, count * (thread + 1) / threads);
  });
}

struct Sharing {
  /// A thread starts from the end of its share.
  bool backwards;
  /// After its own share, a thread helps with the others'.
  bool helps;
};

/// Calls body(task) for each of 0 to `count`. Each thread has a consecutive share.
void parallel_tasks(int64_t count, Sharing sharing, const std::function<void(int64_t)>& body);

}  // namespace gpulib::cpu
