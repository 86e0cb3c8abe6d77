#pragma once

#include <boost/container/small_vector.hpp>
#include <boost/intrusive/list.hpp>
#include <functional>
#include <mutex>
#include <optional>

#include "core/base/quick_mutex.hpp"
#include "core/device/device.hpp"

namespace gpulib {

class Context;

/// Shared, because memory remembers the streams that used it. Null is the default stream.
using StreamPtr = std::shared_ptr<Stream>;

struct Bounds {
  double lowest, highest;
};

/// The hook of gpulib_set_wait_hook, and the call of it.
void set_wait_hook(void (*hook)());
void announce_wait();

/// A device buffer that is accounted for, and that orders its uses on different streams.
class Memory {
 public:
  /// `release` is for foreign memory: it is called once the device has finished with it.
  Memory(Context& context, std::unique_ptr<Buffer> buffer, int64_t bytes,
         std::function<void()> release = nullptr);
  ~Memory();
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;

  Address address() const { return buffer_ ? buffer_->address() : 0; }
  int64_t bytes() const { return bytes_; }

  /// Call before queuing work that uses this memory: makes `stream` wait for conflicting work.
  void use(const StreamPtr& stream, bool write) {
    if (write) bounds.reset();
    if (stream || writer_ || !readers_.empty()) order_after_other_streams(stream, write);
  }

  /// Whether code outside the library has the address, and so may read or write at any time.
  bool exposed = false;
  /// Whether its owner forbids writing.
  bool read_only = false;
  /// Of the integers in it, if that has been found out since it was last written.
  std::optional<Bounds> bounds;

 private:
  void order_after_other_streams(const StreamPtr& stream, bool write);

  Context& context_;
  std::unique_ptr<Buffer> buffer_;
  int64_t bytes_;
  std::function<void()> release_;
  // The default stream is not tracked as a reader; a writer on another stream always waits for it.
  StreamPtr writer_;
  boost::container::small_vector<StreamPtr, 1> readers_;
};

using MemoryPtr = std::shared_ptr<Memory>;

/// Work that has been asked for and not yet done.
class PendingWork : public boost::intrusive::list_base_hook<
                        boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
 public:
  virtual ~PendingWork() = default;
  /// Does the work, which takes it off its context's list.
  virtual void finish() = 0;
  /// Whether finishing would let go of memory that no array owns any more.
  virtual bool holds_orphaned_memory() { return false; }
};

/// An open device, with what core keeps about it. Hold `mutex` to use it or anything on it.
class Context {
 public:
  Context(Backend& backend, std::string backend_name, int index);

  Device& device() const { return *device_; }
  const gpulib_device_properties& properties() const { return device_->properties(); }
  const Backend& backend() const { return backend_; }
  const std::string& backend_name() const { return backend_name_; }
  int index() const { return index_; }
  /// Like "cuda:0".
  const std::string& name() const { return name_; }

  /// About how many bytes the device could move in the time that one more program costs.
  int64_t program_cost() const {
    return properties().mode == GPULIB_MODE_GPU ? 8 << 20 : 128 << 10;
  }

  /// First finishes the folds, which may be keeping large freed arrays alive.
  MemoryPtr allocate(int64_t bytes);
  /// When memory is short, first finishes the pending work that keeps freed arrays alive.
  MemoryPtr allocate_result(int64_t bytes);
  /// For the result of pending work, which must not have other work finished under it.
  MemoryPtr allocate_for_pending(int64_t bytes);
  MemoryPtr wrap(Address address, int64_t bytes, std::function<void()> release);
  /// Throws the out-of-memory error if the device could never hold this much.
  void check_capacity(int64_t bytes);

  /// Laziness must not be what fills a device, so it yields well before the limit.
  bool has_plenty_for(int64_t bytes) const { return used_bytes_ + bytes <= memory_limit_ / 2; }
  int64_t used_bytes() const { return used_bytes_; }
  int64_t peak_bytes() const { return peak_bytes_; }
  int64_t free_bytes();
  int64_t memory_limit() const { return memory_limit_; }
  /// 0 means the device's size.
  void set_memory_limit(int64_t bytes);

  StreamPtr create_stream();
  /// The default stream and every other that exists.
  std::vector<StreamPtr> streams();
  void wait_for_streams();

  /// Finishes the pending work that `wanted` selects, oldest first.
  void finish_pending(const std::function<bool(PendingWork&)>& wanted);
  void finish_folds() {
    if (!folds.empty()) folds.front().finish();
  }
  void finish_updates() {
    if (!updates.empty()) updates.front().finish();
  }

  QuickMutex mutex;
  /// What the C API keeps for each device.
  struct {
    uint64_t handle = 0;
    std::once_flag handle_made;
    uint32_t first_free_slot = 0, first_kept_slot = 0;
    int open_calls = 0;
  } api;
  boost::intrusive::list<PendingWork, boost::intrusive::constant_time_size<false>> pending, folds,
      updates;

 private:
  friend class Memory;
  std::unique_ptr<Buffer> try_allocate(int64_t bytes);
  [[noreturn]] void out_of_memory(int64_t bytes);

  Backend& backend_;
  std::string backend_name_;
  int index_;
  std::string name_;
  std::unique_ptr<Device> device_;
  int64_t memory_limit_ = 0, used_bytes_ = 0, peak_bytes_ = 0;
  std::vector<std::weak_ptr<Stream>> streams_;
};

/// Throws an error that names both devices unless they are the same.
void require_same_context(const Context& first, const Context& second);

}  // namespace gpulib
