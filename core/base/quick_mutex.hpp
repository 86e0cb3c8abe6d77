#pragma once

#include <pthread.h>

#include <atomic>
#include <condition_variable>
#include <mutex>

namespace gpulib {

/// A recursive mutex that is released by a plain store. The two locked instructions of the standard
/// one would be a seventh of the time that it takes to queue an operation.
class QuickMutex {
 public:
  bool try_lock() {
    const pthread_t self = pthread_self();
    pthread_t owner = owner_.load(std::memory_order_relaxed);
    if (owner == self) return ++depth_, true;
    return owner == nobody && owner_.compare_exchange_strong(owner, self);
  }

  void lock() {
    if (try_lock()) return;
    std::unique_lock lock(sleeping_);
    ++sleepers_;
    // Without a fence, unlock can miss a thread that arrives in the same instant.
    while (!try_lock()) released_.wait_for(lock, std::chrono::milliseconds(1));
    --sleepers_;
  }

  void unlock() {
    if (depth_ > 0) return void(--depth_);
    owner_.store(nobody, std::memory_order_release);
    if (sleepers_.load(std::memory_order_relaxed) > 0) [[unlikely]]
      wake_one();
  }

 private:
  static constexpr pthread_t nobody = 0;

  [[gnu::noinline]] void wake_one() {
    const std::scoped_lock lock(sleeping_);
    released_.notify_one();
  }

  std::atomic<pthread_t> owner_ = nobody;
  int depth_ = 0;
  std::atomic<int> sleepers_ = 0;
  std::mutex sleeping_;
  std::condition_variable released_;
};

}  // namespace gpulib
