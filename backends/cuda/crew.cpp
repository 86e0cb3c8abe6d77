#include "backends/cuda/crew.hpp"

#include <thread>
#include <utility>

namespace gpulib::cuda {

void Crew::work(std::unique_lock<std::mutex>& lock, int member) {
  ++working_;
  lock.unlock();
  std::exception_ptr failure;
  try {
    (*job_)(member);
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();
  if (!failure_) failure_ = failure;
  --working_;
}

void Crew::serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    wake_.wait(lock, [&] { return vacancies_ > 0; });
    work(lock, vacancies_--);
    if (working_ == 0) idle_.notify_one();
  }
}

void Crew::run(int size, const std::function<void(int)>& job) {
  if (size == 1) return job(0);
  std::unique_lock lock(mutex_);
  for (; threads_ < size - 1; ++threads_) std::thread([this] { serve(); }).detach();
  job_ = &job;
  vacancies_ = size - 1;
  wake_.notify_all();
  work(lock, 0);
  vacancies_ = 0;
  idle_.wait(lock, [&] { return working_ == 0; });
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

}  // namespace gpulib::cuda
