#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>

namespace gpulib::cuda {

/// Helper threads that sleep between jobs. They start when first needed and never end, so a Crew
/// must never be destroyed.
class Crew {
 public:
  /// Runs job(0) here, and job(1) to job(size - 1) on whichever helpers wake before it returns.
  /// So the calls must share out the work as they go. Rethrows the first failure.
  void run(int size, const std::function<void(int)>& job);

 private:
  void serve();
  void work(std::unique_lock<std::mutex>& lock, int member);

  std::mutex mutex_;
  std::condition_variable wake_, idle_;
  const std::function<void(int)>* job_ = nullptr;
  int threads_ = 0, vacancies_ = 0, working_ = 0;
  std::exception_ptr failure_;
};

}  // namespace gpulib::cuda
