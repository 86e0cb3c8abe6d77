#pragma once

#include <array>
#include <atomic>
#include <boost/container/static_vector.hpp>
#include <set>

#include "backends/cuda/driver.hpp"
#include "core/device/device.hpp"

namespace gpulib::cuda {

struct Dim3 {
  int64_t x = 1, y = 1, z = 1;
};

/// One GPU's primary context, and what every part of the backend needs of it.
class Gpu {
 public:
  explicit Gpu(int index);

  /// Makes the context current for a scope, and then restores the caller's. Every other member
  /// needs one.
  class Scope {
   public:
    explicit Scope(const Gpu& gpu);
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    Handle ours_, previous_ = nullptr;
  };

  /// For destructors: runs `release` in a scope, and ignores every failure.
  template <typename Release>
  void quietly(Release release) const noexcept {
    try {
      const Scope scope(*this);
      release();
    } catch (...) {
      return;
    }
  }

  void check(int result) const {
    if (result != 0) raise(result);
  }

  const gpulib_device_properties& properties() const { return properties_; }

  /// Ordered on the default stream.
  std::unique_ptr<Buffer> allocate(int64_t bytes) const;
  std::unique_ptr<Buffer> allocate_pinned(int64_t bytes) const;
  gpulib_memory_usage memory_usage() const;
  void trim() const;

  /// A copy that lasts as long as this object.
  const char* keep_name(const std::string& name) { return names_.insert(name).first->c_str(); }
  /// `name`, a literal or a kept one, is remembered for the message about a later fault.
  void launch(Handle function, const char* name, Dim3 grid, Dim3 block, int64_t shared_bytes,
              void* const* arguments, Handle stream = nullptr);
  /// On the default stream. The kernel may be started while the one before it is ending, and must
  /// itself wait for that one before it touches memory.
  void launch_early(Handle function, const char* name, Dim3 grid, Dim3 block, void** arguments);

  /// Whether the driver has device, pinned or managed memory at this address.
  bool knows_address(Address address) const;

 private:
  struct Block {
    Address address;
    int64_t bytes;
  };

  void give_back(Block block) const;
  [[noreturn]] void raise(int result) const;
  int attribute(int which) const;
  void remember_launch(const char* name);

  int device_ = 0;
  Handle context_ = nullptr, pool_ = nullptr;
  gpulib_device_properties properties_{};
  mutable std::atomic<int> fatal_result_ = 0;
  /// The small blocks that were freed last. The pool would take a microsecond over each.
  mutable boost::container::static_vector<Block, 16> spares_;
  std::set<std::string> names_;
  // Atomic because a thread that waits reads them without the device's lock.
  std::array<std::atomic<const char*>, 8> recent_launches_{};
  std::atomic<size_t> launch_count_ = 0;
};

class CudaStream final : public Stream {
 public:
  explicit CudaStream(const Gpu& gpu);
  ~CudaStream() override;
  static Handle handle_of(Stream* stream) {
    return stream ? static_cast<CudaStream*>(stream)->handle_ : nullptr;
  }

 private:
  const Gpu& gpu_;
  Handle handle_ = nullptr;
};

class CudaEvent final : public Event {
 public:
  CudaEvent(const Gpu& gpu, bool timed);
  ~CudaEvent() override;
  void record(Handle stream) { gpu_.check(driver().cuEventRecord(handle_, stream)); }
  Handle handle() const { return handle_; }
  bool poll(bool wait) override;
  double milliseconds_since(Event& start) override;

 private:
  const Gpu& gpu_;
  Handle handle_ = nullptr;
};

}  // namespace gpulib::cuda
