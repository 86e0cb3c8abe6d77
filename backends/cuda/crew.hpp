#pragma once

#include <semaphore.h>

#include <atomic>

namespace gpulib::cuda {

/// Threads that help with one job at a time and sleep in between. They start when first needed and
/// never end, so a Crew must never be destroyed.
class Crew {
 public:
  class Job {
   public:
    /// Does a short step if one is ready. Returns false once no more will come.
    virtual bool help() noexcept = 0;

   protected:
    ~Job() = default;
  };

  Crew() { sem_init(&calls_, 0, 0); }

  /// Offers a job to `helpers` threads for as long as it lives. They may wake too late to take any
  /// part, so the owner must work at the job too.
  class Shift {
   public:
    Shift(Crew& crew, Job& job, int helpers);
    Shift(const Shift&) = delete;
    ~Shift();

   private:
    Crew& crew_;
  };

 private:
  void call_one();
  void serve();

  sem_t calls_{};
  std::atomic<Job*> job_ = nullptr;
  std::atomic<int> vacancies_ = 0, working_ = 0;
  int threads_ = 0;
};

}  // namespace gpulib::cuda
