#include "backends/cuda/crew.hpp"

#include <thread>

namespace gpulib::cuda {

Crew::Shift::Shift(Crew& crew, Job& job, int helpers) : crew_(crew) {
  for (; crew.threads_ < helpers; ++crew.threads_) std::thread([&crew] { crew.serve(); }).detach();
  crew.job_ = &job;
  crew.vacancies_ = helpers;
  crew.call_one();
}

Crew::Shift::~Shift() {
  crew_.vacancies_ = 0;
  crew_.job_ = nullptr;
  while (crew_.working_ > 0) std::this_thread::yield();
}

void Crew::call_one() {
  if (vacancies_.fetch_sub(1) > 0) sem_post(&calls_);
}

void Crew::serve() {
  while (true) {
    if (sem_wait(&calls_) != 0) continue;
    // Waking a thread takes as long as copying a few pieces, so the helpers wake each other.
    call_one();
    call_one();
    ++working_;
    for (Job* job = job_; job && job->help();) job = job_;
    --working_;
  }
}

}  // namespace gpulib::cuda
