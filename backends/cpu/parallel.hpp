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

/// Calls body(task) for each of 0 to `count`. A thread starts on a consecutive share, from its end
/// if `backwards`, and then helps with the others'.
void parallel_tasks(int64_t count, bool backwards, const std::function<void(int64_t)>& body);

}  // namespace gpulib::cpu
