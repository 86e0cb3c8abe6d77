#include "backends/cuda/transfers.hpp"

#include <sched.h>

#include <algorithm>
#include <cstring>

#include "core/base/numbers.hpp"

namespace gpulib::cuda {
namespace {

constexpr int64_t chunk_bytes = int64_t{2} << 20;
constexpr int64_t min_piece_bytes = int64_t{128} << 10;
// Below this, asking the driver whether memory is pinned costs more than copying it.
constexpr int64_t small_bytes = int64_t{64} << 10;
constexpr int64_t bytes_per_thread = int64_t{512} << 10;
constexpr int max_threads = 8;

int available_threads() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? std::min(CPU_COUNT(&allowed), max_threads) : 1;
}

}  // namespace

/// Hands out consecutive pieces of a copy to any thread.
class Transfers::Pieces {
 public:
  struct Piece {
    int64_t start, bytes;
  };

  // Several pieces for each thread let its copying overlap the bus's.
  Pieces(int64_t total, int threads)
      : total_(total), size_(std::clamp(round_up(total / (int64_t{4} * threads), 4096), min_piece_bytes, chunk_bytes)) {}

  /// Empty when none is left.
  Piece next() {
    const int64_t start = next_.fetch_add(size_, std::memory_order_relaxed);
    return {start, std::clamp<int64_t>(total_ - start, 0, size_)};
  }

 private:
  int64_t total_, size_;
  std::atomic<int64_t> next_ = 0;
};

Transfers::Chunk::Chunk(const Gpu& gpu) : memory(gpu.allocate_pinned(chunk_bytes)), released(gpu, false) {}

Transfers::Chunk& Transfers::chunk(size_t index) {
  while (chunks_.size() <= index) chunks_.emplace_back(gpu_);
  return chunks_[index];
}

template <typename Job>
void Transfers::share_out(int64_t bytes, Job job) {
  static const int most_threads = available_threads();
  const int threads = static_cast<int>(std::clamp<int64_t>(bytes / bytes_per_thread, 1, most_threads));
  chunk(2 * size_t(threads) + 1);
  Pieces pieces(bytes, threads);
  crew_.run(threads, [&](size_t member) {
    const Gpu::Scope scope(gpu_);
    job(&chunks_[2 * member + 2], &chunks_[2 * member + 3], pieces);
  });
}

// Small uploads queue up in one chunk, which saves an event and a wait for each.
void Transfers::upload_small(Address to, const std::byte* from, int64_t bytes) {
  if (small_used_ + bytes > chunk_bytes) {
    chunk(small_chunk_).released.record(nullptr);
    chunk(small_chunk_ ^ 1).released.poll(true);
    small_chunk_ ^= 1;
    small_used_ = 0;
  }
  std::byte* staged = chunk(small_chunk_).data() + small_used_;
  small_used_ += round_up(bytes, 64);
  std::memcpy(staged, from, bytes);
  gpu_.check(driver().cuMemcpyHtoDAsync(to, staged, bytes, nullptr));
}

void Transfers::upload(Address to, const std::byte* from, int64_t bytes, Handle stream, bool wait) {
  const Driver& api = driver();
  if (bytes <= small_bytes && !stream) return upload_small(to, from, bytes);
  if (gpu_.knows_address(address_of(from))) {
    gpu_.check(api.cuMemcpyAsync(to, address_of(from), bytes, stream));
    if (wait) gpu_.check(api.cuStreamSynchronize(stream));
    return;
  }
  share_out(bytes, [&](Chunk* current, Chunk* other, Pieces& pieces) {
    for (auto piece = pieces.next(); piece.bytes > 0; piece = pieces.next()) {
      current->released.poll(true);
      std::memcpy(current->data(), from + piece.start, piece.bytes);
      gpu_.check(api.cuMemcpyHtoDAsync(to + piece.start, current->data(), piece.bytes, stream));
      current->released.record(stream);
      std::swap(current, other);
    }
  });
}

void Transfers::download(std::byte* to, Address from, int64_t bytes, Handle stream, bool wait) {
  const Driver& api = driver();
  if (bytes <= small_bytes && wait) {
    gpu_.check(api.cuMemcpyDtoHAsync(to, from, bytes, stream));
    return gpu_.check(api.cuStreamSynchronize(stream));
  }
  if (gpu_.knows_address(address_of(to))) {
    gpu_.check(api.cuMemcpyAsync(address_of(to), from, bytes, stream));
    if (wait) gpu_.check(api.cuStreamSynchronize(stream));
    return;
  }
  share_out(bytes, [&](Chunk* current, Chunk* other, Pieces& pieces) {
    const auto request = [&](Chunk* chunk) {
      const auto piece = pieces.next();
      if (piece.bytes > 0) {
        chunk->released.poll(true);
        gpu_.check(api.cuMemcpyDtoHAsync(chunk->data(), from + piece.start, piece.bytes, stream));
        chunk->released.record(stream);
      }
      return piece;
    };
    for (auto piece = request(current); piece.bytes > 0; std::swap(current, other)) {
      const auto following = request(other);
      current->released.poll(true);
      std::memcpy(to + piece.start, current->data(), piece.bytes);
      piece = following;
    }
  });
}

}  // namespace gpulib::cuda
