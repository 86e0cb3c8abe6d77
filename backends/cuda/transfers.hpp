#pragma once

#include <deque>

#include "backends/cuda/crew.hpp"
#include "backends/cuda/gpu.hpp"

namespace gpulib::cuda {

/// Copies between host and device. The GPU reads only pinned memory at the speed of the bus, and
/// the driver stages other memory with one thread; this stages it with several.
class Transfers {
 public:
  explicit Transfers(const Gpu& gpu) : gpu_(gpu) {}

  void upload(Address to, const std::byte* from, int64_t bytes, Handle stream, bool wait);
  void download(std::byte* to, Address from, int64_t bytes, Handle stream, bool wait);

 private:
  /// Pinned memory, and an event that follows the last copy to use it.
  struct Chunk {
    explicit Chunk(const Gpu& gpu);
    std::byte* data() const { return pointer_to(memory->address()); }
    std::unique_ptr<Buffer> memory;
    CudaEvent released;
  };
  class Pipeline;

  void upload_small(Address to, const std::byte* from, int64_t bytes);
  /// Makes the pinned chunks that a pipeline needs, and waits until the last upload has left them.
  void prepare_ring(int64_t pieces);

  const Gpu& gpu_;
  std::deque<Chunk> queues_;  ///< two, which small uploads fill in turn
  size_t queue_ = 0;
  int64_t queued_bytes_ = 0;
  std::deque<Chunk> ring_;
  Chunk* last_uploaded_ = nullptr;
  Crew& crew_ = *new Crew;
};

}  // namespace gpulib::cuda
