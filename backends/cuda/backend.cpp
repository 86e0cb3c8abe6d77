#include "backends/cuda/backend.hpp"

#include "backends/cuda/blas.hpp"
#include "backends/cuda/fft.hpp"
#include "backends/cuda/kernel_cache.hpp"
#include "backends/cuda/transfers.hpp"
#include "core/base/nvrtc.hpp"

namespace gpulib::cuda {
namespace {

class CudaDevice final : public Device {
 public:
  explicit CudaDevice(int index) : gpu_(index) {
    properties_ = gpu_.properties();
    features_ = GPULIB_FEATURE_JOINT_REDUCTIONS;
  }

  std::unique_ptr<Buffer> create_buffer(int kind, int64_t bytes, Address foreign) override {
    const Gpu::Scope scope(gpu_);
    if (kind == GPULIB_MEMORY_DEVICE) return gpu_.allocate(bytes);
    if (kind == GPULIB_MEMORY_PINNED) return gpu_.allocate_pinned(bytes);
    if (!gpu_.knows_address(foreign) || !gpu_.knows_address(foreign + bytes - 1)) {
      fail(GPULIB_ERROR_VALUE, "the {} bytes at {:#x} are not memory that the GPU can use", bytes,
           foreign);
    }
    return std::make_unique<Buffer>(foreign);
  }
  void upload(Address to, const void* from, int64_t bytes, Stream* stream, bool wait) override {
    const Gpu::Scope scope(gpu_);
    transfers_.upload(to, static_cast<const std::byte*>(from), bytes, CudaStream::handle_of(stream),
                      wait);
  }
  void download(void* to, Address from, int64_t bytes, Stream* stream, bool wait) override {
    const Gpu::Scope scope(gpu_);
    transfers_.download(static_cast<std::byte*>(to), from, bytes, CudaStream::handle_of(stream),
                        wait);
  }
  void copy(Address to, Address from, int64_t bytes, Stream* stream) override {
    const Gpu::Scope scope(gpu_);
    gpu_.check(driver().cuMemcpyAsync(to, from, bytes, CudaStream::handle_of(stream)));
  }
  gpulib_memory_usage memory_usage() override {
    const Gpu::Scope scope(gpu_);
    gpulib_memory_usage usage = gpu_.memory_usage();
    usage.fft_plans = fft_.plan_count();
    return usage;
  }
  void trim() override {
    const Gpu::Scope scope(gpu_);
    gpu_.trim();
    fft_.drop_plans();
  }

  bool run(const gpulib_program_run& job) override {
    return nvrtc::available() && with_room([&] { run_program(kernels_, job); });
  }
  bool run(const gpulib_scan& job) override {
    return nvrtc::available() && with_room([&] { run_scan(kernels_, job); });
  }
  bool run(const gpulib_sorting& job) override {
    return nvrtc::available() && with_room([&] { run_sort(kernels_, job); });
  }
  bool run(const gpulib_compaction& job) override {
    return nvrtc::available() && with_room([&] { run_compaction(kernels_, job); });
  }
  bool run(const gpulib_product& job) override {
    return with_room([&] { blas_.multiply(job); });
  }
  bool run(const gpulib_transform& job) override {
    return with_room([&] { fft_.transform(job); });
  }

  std::unique_ptr<Module> load_module(int format, std::string_view image,
                                      const std::string& origin) override {
    std::unique_ptr<Module> module;
    with_room([&] { module = std::make_unique<CudaModule>(gpu_, format, image, origin); });
    return module;
  }

  std::unique_ptr<Stream> create_stream() override {
    const Gpu::Scope scope(gpu_);
    return std::make_unique<CudaStream>(gpu_);
  }
  void synchronize(Stream* stream) override {
    const Gpu::Scope scope(gpu_);
    gpu_.check(driver().cuStreamSynchronize(CudaStream::handle_of(stream)));
  }
  std::unique_ptr<Event> record_event(Stream* stream) override {
    const Gpu::Scope scope(gpu_);
    auto event = std::make_unique<CudaEvent>(gpu_, true);
    event->record(CudaStream::handle_of(stream));
    return event;
  }
  void await_event(Stream* stream, Event& event) override {
    const Gpu::Scope scope(gpu_);
    gpu_.check(driver().cuStreamWaitEvent(CudaStream::handle_of(stream),
                                          static_cast<CudaEvent&>(event).handle(), 0));
  }

 private:
  /// Modules and vendor libraries allocate outside the pool, so they may need what it has kept.
  template <typename Work>
  bool with_room(Work work) {
    const Gpu::Scope scope(gpu_);
    try {
      work();
    } catch (const Error& error) {
      if (error.status() != GPULIB_ERROR_MEMORY && error.status() != GPULIB_ERROR_BACKEND) throw;
      trim();
      work();
    }
    return true;
  }

  Gpu gpu_;
  Transfers transfers_{gpu_};
  KernelCache kernels_{gpu_};
  Blas blas_;
  Fft fft_{gpu_};
};

class CudaBackend final : public Backend {
 public:
  int count_devices() override {
    int count = 0;
    driver().cuDeviceGetCount(&count);
    return count;
  }
  std::unique_ptr<Device> open_device(int index) override {
    return std::make_unique<CudaDevice>(index);
  }
  unsigned module_formats() const override {
    return GPULIB_FORMAT_PTX | GPULIB_FORMAT_CUBIN | GPULIB_FORMAT_FATBIN;
  }
};

}  // namespace

std::unique_ptr<Backend> make_backend() { return std::make_unique<CudaBackend>(); }

}  // namespace gpulib::cuda
