#include "backends/cuda/gpu.hpp"

#include <algorithm>
#include <functional>

#include "core/base/nvrtc.hpp"

namespace gpulib::cuda {
namespace {

/// The results after which, by cuda.h, the context can never be used again.
bool is_fatal(int result) {
  constexpr int others[] = {214, 226, 700, 702, 710, 721, 810, 911};
  return (result >= 714 && result <= 719) || std::ranges::contains(others, result);
}

class OwnedBuffer final : public Buffer {
 public:
  using Free = std::function<void(Address)>;
  OwnedBuffer(const Gpu& gpu, Address address, Free free)
      : Buffer(address), gpu_(gpu), free_(std::move(free)) {}
  ~OwnedBuffer() override {
    gpu_.quietly([&] { free_(address()); });
  }

 private:
  const Gpu& gpu_;
  Free free_;
};

}  // namespace

Gpu::Scope::Scope(const Gpu& gpu) : ours_(gpu.context_) {
  const Driver& api = driver();
  gpu.check(gpu.fatal_result_.load(std::memory_order_relaxed));
  gpu.check(api.cuCtxGetCurrent(&previous_));
  if (previous_ != ours_) gpu.check(api.cuCtxSetCurrent(ours_));
}

Gpu::Scope::~Scope() {
  if (previous_ != ours_) to_status([&] { driver().cuCtxSetCurrent(previous_); });
}

Gpu::Gpu(int index) {
  const Driver& api = driver();
  check(api.cuDeviceGet(&device_, index));
  check(api.cuDevicePrimaryCtxRetain(&context_, device_));
  const Scope scope(*this);

  size_t free = 0, total = 0;
  check(api.cuMemGetInfo(&free, &total));
  check(api.cuDeviceGetName(properties_.name, sizeof properties_.name, device_));
  properties_.mode = GPULIB_MODE_GPU;
  properties_.compute_capability = 10 * attribute(device_major) + attribute(device_minor);
  properties_.processors = attribute(device_processors);
  properties_.memory_bytes = static_cast<int64_t>(total);
  properties_.max_shared_bytes = attribute(device_max_shared);
  properties_.max_threads_per_block = attribute(device_max_threads);
  for (int d = 0; d < 3; ++d) {
    properties_.max_block[d] = attribute(device_max_block_x + d);
    properties_.max_grid[d] = attribute(device_max_grid_x + d);
  }

  // A pool of our own, because keeping freed memory is not a setting to force on the default one.
  if (attribute(device_has_pools)) {
    const PoolProperties wanted{allocation_pinned, 0, location_device, device_, {}};
    uint64_t keep_everything = UINT64_MAX;
    check(api.cuMemPoolCreate(&pool_, &wanted));
    check(api.cuMemPoolSetAttribute(pool_, pool_release_threshold, &keep_everything));
  }
}

int Gpu::attribute(int which) const {
  int value = 0;
  check(driver().cuDeviceGetAttribute(&value, which, device_));
  return value;
}

void Gpu::raise(int result) const {
  const std::string reason = text("{} (CUDA error {})", describe_result(result), result);
  if (result == error_out_of_memory) fail(GPULIB_ERROR_MEMORY, "the GPU is out of memory");
  if (!is_fatal(result)) fail(GPULIB_ERROR_BACKEND, "the CUDA driver failed: {}", reason);
  fatal_result_ = result;
  std::vector<std::string> launches;
  const size_t count = launch_count_;
  for (size_t age = 1; age <= std::min(count, recent_launches_.size()); ++age)
    launches.emplace_back(recent_launches_[(count - age) % recent_launches_.size()].load());
  fail(GPULIB_ERROR_DEVICE_LOST,
       "the GPU is lost until the process restarts: {}. Recent launches, newest first: {}", reason,
       join(launches));
}

std::unique_ptr<Buffer> Gpu::allocate(int64_t bytes) const {
  DevicePointer address = 0;
  if (!pool_) {
    check(driver().cuMemAlloc(&address, bytes));
    return std::make_unique<OwnedBuffer>(*this, address,
                                         [](Address freed) { driver().cuMemFree(freed); });
  }
  const auto spare = std::ranges::find(spares_, bytes, &Block::bytes);
  if (spare == spares_.end()) {
    check(driver().cuMemAllocFromPoolAsync(&address, bytes, pool_, nullptr));
  } else {
    address = spare->address;
    spares_.erase(spare);
  }
  return std::make_unique<OwnedBuffer>(*this, address,
                                       [this, bytes](Address freed) { give_back({freed, bytes}); });
}

void Gpu::give_back(Block block) const {
  constexpr int64_t max_spare_bytes = 256 << 10;
  if (block.bytes <= max_spare_bytes) {
    if (spares_.size() < spares_.capacity()) return spares_.push_back(block);
    std::ranges::rotate(spares_, spares_.begin() + 1);
    std::swap(block, spares_.back());
  }
  driver().cuMemFreeAsync(block.address, nullptr);
}

std::unique_ptr<Buffer> Gpu::allocate_pinned(int64_t bytes) const {
  void* memory = nullptr;
  const int result = driver().cuMemHostAlloc(&memory, bytes, host_portable);
  if (result == error_out_of_memory)
    fail(GPULIB_ERROR_MEMORY, "cannot pin {} bytes of host memory", bytes);
  check(result);
  return std::make_unique<OwnedBuffer>(
      *this, address_of(memory), [](Address freed) { driver().cuMemFreeHost(pointer_to(freed)); });
}

gpulib_memory_usage Gpu::memory_usage() const {
  size_t free = 0, total = 0;
  int64_t reserved = 0, used = 0;
  check(driver().cuMemGetInfo(&free, &total));
  if (pool_) {
    check(driver().cuMemPoolGetAttribute(pool_, pool_reserved_bytes, &reserved));
    check(driver().cuMemPoolGetAttribute(pool_, pool_used_bytes, &used));
  }
  for (const Block& spare : spares_) used -= spare.bytes;
  return {static_cast<int64_t>(free) + reserved - used, reserved - used, 0};
}

void Gpu::trim() const {
  for (; !spares_.empty(); spares_.pop_back())
    driver().cuMemFreeAsync(spares_.back().address, nullptr);
  // The pool cannot release what it has not seen freed.
  check(driver().cuStreamSynchronize(nullptr));
  if (pool_) check(driver().cuMemPoolTrimTo(pool_, 0));
}

void Gpu::remember_launch(const char* name) {
  const size_t count = launch_count_;
  recent_launches_[count % recent_launches_.size()].store(name, std::memory_order_relaxed);
  launch_count_.store(count + 1, std::memory_order_release);
}

void Gpu::launch(Handle function, const char* name, Dim3 grid, Dim3 block, int64_t shared_bytes,
                 void* const* arguments, Handle stream) {
  remember_launch(name);
  check(driver().cuLaunchKernel(function, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                                shared_bytes, stream, const_cast<void**>(arguments), nullptr));
}

void Gpu::launch_early(Handle function, const char* name, Dim3 grid, Dim3 block, void** arguments) {
  // Only code for sm_90 and later has the instruction that waits.
  if (properties_.compute_capability < 90 || !nvrtc::knows(90))
    return launch(function, name, grid, block, 0, arguments);
  static constexpr LaunchAttribute early{attribute_start_early, {1}};
  const auto narrow = [](int64_t extent) { return static_cast<unsigned>(extent); };
  const LaunchConfig config{{narrow(grid.x), narrow(grid.y), narrow(grid.z)},
                            {narrow(block.x), narrow(block.y), narrow(block.z)},
                            0,
                            nullptr,
                            &early,
                            1};
  remember_launch(name);
  check(driver().cuLaunchKernelEx(&config, function, arguments, nullptr));
}

bool Gpu::knows_address(Address address) const {
  unsigned type = 0;
  int which = pointer_memory_type;
  void* result = &type;
  check(driver().cuPointerGetAttributes(1, &which, &result, address));
  return type != 0;
}

CudaStream::CudaStream(const Gpu& gpu) : gpu_(gpu) {
  gpu.check(driver().cuStreamCreate(&handle_, stream_non_blocking));
}

CudaStream::~CudaStream() {
  // Once it is gone, nothing could wait for its work.
  gpu_.quietly([&] {
    driver().cuStreamSynchronize(handle_);
    driver().cuStreamDestroy(handle_);
  });
}

CudaEvent::CudaEvent(const Gpu& gpu, bool timed) : gpu_(gpu) {
  gpu.check(driver().cuEventCreate(&handle_, timed ? 0 : event_untimed));
}

CudaEvent::~CudaEvent() {
  gpu_.quietly([&] { driver().cuEventDestroy(handle_); });
}

bool CudaEvent::poll(bool wait) {
  const Gpu::Scope scope(gpu_);
  const int result = wait ? driver().cuEventSynchronize(handle_) : driver().cuEventQuery(handle_);
  if (result == error_not_ready) return false;
  gpu_.check(result);
  return true;
}

double CudaEvent::milliseconds_since(Event& start) {
  const Gpu::Scope scope(gpu_);
  float milliseconds = 0;
  gpu_.check(
      driver().cuEventElapsedTime(&milliseconds, static_cast<CudaEvent&>(start).handle_, handle_));
  return milliseconds;
}

}  // namespace gpulib::cuda
