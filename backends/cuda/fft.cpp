#include "backends/cuda/fft.hpp"

#include "core/base/shared_library.hpp"

namespace gpulib::cuda {
namespace {

constexpr size_t max_plans = 32;

// As in cufft.h and cufftXt.h.
struct Library {
  static constexpr int allocation_failed = 2, forward = -1, inverse = 1;
  /// By precision, and then by gpulib_fft_kind.
  static constexpr int types[2][4] = {{0x29, 0x29, 0x2a, 0x2c}, {0x69, 0x69, 0x6a, 0x6c}};

  int (*create)(int*) = nullptr;
  int (*destroy)(int) = nullptr;
  int (*set_auto_allocation)(int, int) = nullptr;
  int (*set_work_area)(int, Address) = nullptr;
  int (*make_plan)(int, int, const int64_t*, int64_t*, int64_t, int64_t, int64_t*, int64_t, int64_t,
                   int, int64_t, int64_t*) = nullptr;
  int (*execute)(int, Address, Address, int) = nullptr;

  Library() try {
    const SharedLibrary library(toolkit_candidates({"libcufft.so.12", "libcufft.so.11"}));
    library.bind(create, "cufftCreate");
    library.bind(destroy, "cufftDestroy");
    library.bind(set_auto_allocation, "cufftSetAutoAllocation");
    library.bind(set_work_area, "cufftSetWorkArea");
    library.bind(make_plan, "cufftMakePlanMany64");
    library.bind(execute, "cufftXtExec");
  } catch (const Error& error) {
    fail(GPULIB_ERROR_BACKEND, "FFTs on the GPU need cuFFT, from the CUDA Toolkit ({})",
         error.what());
  }
};

const Library& library() {
  static const Library instance;
  return instance;
}

void check(int status) {
  if (status == Library::allocation_failed) fail(GPULIB_ERROR_MEMORY, "cuFFT is out of memory");
  if (status != 0) fail(GPULIB_ERROR_BACKEND, "cuFFT failed with status {}", status);
}

}  // namespace

/// Its work area comes from the pool for each transform, so an idle plan holds little memory.
class Fft::Plan {
 public:
  explicit Plan(const gpulib_transform& job) : Plan() {
    // cuFFT has no use for leading dimensions of length 1.
    int first = 0;
    while (first + 1 < job.rank && job.lengths[first] == 1) ++first;
    check(library().set_auto_allocation(handle_, 0));
    check(library().make_plan(
        handle_, job.rank - first, job.lengths + first, nullptr, 1, 0, nullptr, 1, 0,
        Library::types[job.dtype == GPULIB_COMPLEX128][job.kind], job.batch, &work_bytes_));
  }
  ~Plan() { library().destroy(handle_); }

  void execute(const Gpu& gpu, const gpulib_transform& job) const {
    const auto work = work_bytes_ > 0 ? gpu.allocate(work_bytes_) : nullptr;
    if (work) check(library().set_work_area(handle_, work->address()));
    const bool inverse = job.kind == GPULIB_FFT_INVERSE || job.kind == GPULIB_FFT_TO_REAL;
    check(library().execute(handle_, job.input, job.output,
                            inverse ? Library::inverse : Library::forward));
  }

 private:
  Plan() { check(library().create(&handle_)); }

  int handle_ = 0;
  int64_t work_bytes_ = 0;
};

Fft::Fft(const Gpu& gpu) : gpu_(gpu), plans_(max_plans) {}
Fft::~Fft() = default;

void Fft::drop_plans() { plans_.clear(); }

void Fft::transform(const gpulib_transform& job) {
  const Hash key = Hash()
                       .add(Library::types[job.dtype == GPULIB_COMPLEX128][job.kind])
                       .add(job.batch)
                       .add_items(std::span(job.lengths, job.rank));
  plans_.get(key, [&] { return std::make_unique<Plan>(job); })->execute(gpu_, job);
}

}  // namespace gpulib::cuda
