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
  class Pieces;

  /// Runs `job(first chunk, second chunk, pieces)` on as many threads as suit the size.
  template <typename Job>
  void share_out(int64_t bytes, Job job);
  void upload_small(Address to, const std::byte* from, int64_t bytes);
  Chunk& chunk(size_t index);

  const Gpu& gpu_;
  std::deque<Chunk> chunks_;  ///< two for small uploads, and then two for each thread
  size_t small_chunk_ = 0;
  int64_t small_used_ = 0;
  Crew& crew_ = *new Crew;
};

}  // namespace gpulib::cuda
