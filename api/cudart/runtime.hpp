// What every function of the replacement runtime does: lock, run, and keep CUDA's error state.
//
// All streams share the device's default stream, so work runs in the order of the calls. That is
// one of the orders that CUDA allows.
#pragma once

#pragma GCC visibility push(default)
#include <cuda_profiler_api.h>
#include <cuda_runtime_api.h>
#pragma GCC visibility pop

#include <functional>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "api/support/client.hpp"

namespace gpulib::cudart {

using client::check;
using client::Handle;
using client::make;
using client::query;

/// Thrown to end a call with this code.
struct Refusal {
  cudaError_t code;
};
inline void require(bool condition, cudaError_t otherwise = cudaErrorInvalidValue) {
  if (!condition) throw Refusal{otherwise};
}
template <typename T>
T& required(T* pointer) {
  require(pointer != nullptr);
  return *pointer;
}

/// On standard error, because a code alone cannot say what to do about it.
void report(std::string_view message);
[[noreturn]] void refuse(cudaError_t code, std::string_view message);

/// Guards all the runtime's state.
std::mutex& runtime_mutex();
/// Never destroyed, because programs call the runtime from their own exit handlers.
template <typename T>
T& lasting() {
  static T& object = *new T;
  return object;
}

/// Runs a call that works even after a kernel has faulted.
cudaError_t inquiry(const std::function<void()>& body) noexcept;
/// Runs any other call.
cudaError_t entry(const std::function<void()>& body) noexcept;
/// From now until the device is reset, every entry fails because of this kernel's fault.
void keep_fault(std::string_view message);
void clear_fault();

/// The only device that a program sees, as number 0.
const gpulib_device_info& device();
cudaDeviceProp properties();
void require_device(int ordinal);
inline void wait_for_device() { check(gpulib_wait(0)); }

/// The objects behind one type of CUDA handle.
template <typename CudaHandle, typename T>
class Table {
 public:
  CudaHandle add(T object) {
    // Numbers are never reused, so a stale handle stays an error. Small ones are CUDA's own.
    const auto handle = reinterpret_cast<CudaHandle>(next_ += 16);
    objects_.emplace(handle, std::move(object));
    return handle;
  }
  T& operator[](CudaHandle handle) {
    const auto found = objects_.find(handle);
    require(found != objects_.end(), cudaErrorInvalidResourceHandle);
    return found->second;
  }
  void remove(CudaHandle handle) {
    require(objects_.erase(handle) == 1, cudaErrorInvalidResourceHandle);
  }
  std::unordered_map<CudaHandle, T>& all() { return objects_; }

 private:
  std::unordered_map<CudaHandle, T> objects_;
  uintptr_t next_ = 0x1000;
};

/// An operation with its own copy of its arguments, so that a graph can repeat it.
using Work = std::function<void()>;
/// Does the work, or adds it to the graph that the stream is capturing.
void submit(cudaStream_t stream, Work work);
bool is_capturing(cudaStream_t stream);

// Each of these checks its arguments and returns the work.
Work launch_work(const void* kernel, dim3 grid, dim3 block, void** arguments, size_t shared_bytes);
Work copy_work(const cudaMemcpy3DParms& copy);
Work copy_work(void* to, const void* from, size_t bytes, cudaMemcpyKind kind);
Work fill_work(const cudaMemsetParams& fill);
Work host_work(std::function<void()> function);

/// The place of `bytes` bytes from `offset` in the variable that a host symbol stands for.
void* symbol_address(const void* symbol, size_t offset, size_t bytes);

// For cudaDeviceReset.
void forget_streams();
void forget_graphs();
void unload_modules();

}  // namespace gpulib::cudart
