#include "backends/cuda/transfers.hpp"

#include <immintrin.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "core/base/numbers.hpp"

namespace gpulib::cuda {
namespace {

constexpr int64_t chunk_bytes = int64_t{2} << 20, min_piece_bytes = int64_t{128} << 10;
constexpr int64_t ring_chunks = 12;
constexpr int64_t slice_bytes = int64_t{64} << 10;
// Up to these sizes one staged copy is the fastest way.
constexpr int64_t small_upload_bytes = int64_t{96} << 10, small_download_bytes = int64_t{64} << 10;
// Below this the driver's way is the fastest: it sends the data along with the command.
constexpr int64_t inline_bytes = int64_t{32} << 10;
constexpr int64_t bytes_per_helper = int64_t{256} << 10;
constexpr int max_helpers = 12;

/// The GPU reads memory faster than it reads what a core still holds in its cache. `to` is aligned.
void copy_past_cache(std::byte* to, const std::byte* from, int64_t bytes) {
  int64_t at = 0;
  for (; at + 16 <= bytes; at += 16) {
    _mm_stream_si128(reinterpret_cast<__m128i*>(to + at),
                     _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + at)));
  }
  std::memcpy(to + at, from + at, bytes - at);
  _mm_sfence();
}

void prefetch_for_writing(const std::byte* data, int64_t bytes) {
  for (int64_t at = 0; at < bytes; at += 64) asm volatile("prefetchw %0" : : "m"(data[at]));
}

int helpers_for(int64_t bytes) {
  static const int spare_cores = [] {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) - 1 : 0;
  }();
  return static_cast<int>(
      std::min<int64_t>({(bytes - 1) / bytes_per_helper, spare_cores, max_helpers}));
}

}  // namespace

/// Moves a large copy through the ring. The bus takes a piece at a time, which has a chunk to
/// itself, and any thread copies a slice of a piece. Only the owner calls the driver, whose locks
/// are slow.
class Transfers::Pipeline final : public Crew::Job {
 public:
  Pipeline(std::deque<Chunk>& ring, std::byte* host, int64_t bytes, bool uploading)
      : ring_(ring),
        host_(host),
        bytes_(bytes),
        piece_bytes_(
            std::clamp(round_up(bytes / ring_chunks, slice_bytes), min_piece_bytes, chunk_bytes)),
        uploading_(uploading) {}

  int64_t pieces() const { return ceil_div(bytes_, piece_bytes_); }
  int64_t start(int64_t piece) const { return std::min(piece * piece_bytes_, bytes_); }
  int64_t size(int64_t piece) const { return start(piece + 1) - start(piece); }
  Chunk& chunk(int64_t piece) const { return ring_[piece % ring_chunks]; }

  /// Lets threads copy the first `count` pieces.
  void open(int64_t count) { limit_ = start(count); }
  bool is_copied(int64_t piece) const {
    return copied_[piece % ring_chunks] >= piece / ring_chunks * piece_bytes_ + size(piece);
  }

  bool help() noexcept override {
    int64_t at = next_;
    if (at >= limit_ || !next_.compare_exchange_strong(at, at + slice_bytes)) {
      _mm_pause();
      return at < bytes_;
    }
    const int64_t piece = at / piece_bytes_, length = std::min(slice_bytes, bytes_ - at);
    std::byte* staged = chunk(piece).data() + at % piece_bytes_;
    if (uploading_) {
      copy_past_cache(staged, host_ + at, length);
    } else {
      std::memcpy(host_ + at, staged, length);
    }
    copied_[piece % ring_chunks] += length;
    return true;
  }

 private:
  std::deque<Chunk>& ring_;
  std::byte* host_;
  int64_t bytes_, piece_bytes_;
  bool uploading_;
  std::atomic<int64_t> next_ = 0, limit_ = 0;
  std::array<std::atomic<int64_t>, ring_chunks> copied_{};  ///< bytes, over all rounds of the ring
};

Transfers::Chunk::Chunk(const Gpu& gpu)
    : memory(gpu.allocate_pinned(chunk_bytes)), released(gpu, false) {}

void Transfers::prepare_ring(int64_t pieces) {
  while (std::ssize(ring_) < std::min(pieces, ring_chunks)) ring_.emplace_back(gpu_);
  if (last_uploaded_) last_uploaded_->released.poll(true);
  last_uploaded_ = nullptr;
}

// Small uploads queue up in one chunk, which saves an event and a wait for each.
void Transfers::upload_small(Address to, const std::byte* from, int64_t bytes) {
  while (queues_.size() < 2) queues_.emplace_back(gpu_);
  if (queued_bytes_ + bytes > chunk_bytes) {
    queues_[queue_].released.record(nullptr);
    queues_[queue_ ^ 1].released.poll(true);
    queue_ ^= 1;
    queued_bytes_ = 0;
  }
  std::byte* staged = queues_[queue_].data() + queued_bytes_;
  queued_bytes_ += round_up(bytes, 64);
  copy_past_cache(staged, from, bytes);
  gpu_.check(driver().cuMemcpyHtoDAsync(to, staged, bytes, nullptr));
}

void Transfers::upload(Address to, const std::byte* from, int64_t bytes, Handle stream, bool wait) {
  const Driver& api = driver();
  // Until helpers pay for themselves, nothing beats the driver's own pipeline either.
  if (!stream &&
      (bytes < inline_bytes || (bytes > small_upload_bytes && bytes <= bytes_per_helper))) {
    // The driver has read ordinary memory by the time that it returns, but not pinned memory.
    // Asking which it was costs nothing while the copy is under way.
    gpu_.check(api.cuMemcpyHtoDAsync(to, from, bytes, nullptr));
    if (wait && gpu_.knows_address(address_of(from))) gpu_.check(api.cuStreamSynchronize(nullptr));
    return;
  }
  if (bytes <= small_upload_bytes && !stream) return upload_small(to, from, bytes);
  if (gpu_.knows_address(address_of(from))) {
    gpu_.check(api.cuMemcpyAsync(to, address_of(from), bytes, stream));
    if (wait) gpu_.check(api.cuStreamSynchronize(stream));
    return;
  }
  Pipeline pipeline(ring_, const_cast<std::byte*>(from), bytes, true);
  const int64_t pieces = pipeline.pieces();
  prepare_ring(pieces);
  // Helpers would spin on a full ring for as long as earlier work held up the stream.
  if (pieces > ring_chunks) gpu_.check(api.cuStreamSynchronize(stream));
  pipeline.open(ring_chunks);
  const Crew::Shift shift(crew_, pipeline, helpers_for(bytes));
  for (int64_t sent = 0, arrived = 0; sent < pieces;) {
    if (pipeline.is_copied(sent)) {
      Chunk& chunk = pipeline.chunk(sent);
      gpu_.check(api.cuMemcpyHtoDAsync(to + pipeline.start(sent), chunk.data(), pipeline.size(sent),
                                       stream));
      if (++sent == pieces) last_uploaded_ = &chunk;
      if (sent == pieces || sent + ring_chunks <= pieces) chunk.released.record(stream);
    } else if (arrived < sent && arrived + ring_chunks < pieces &&
               pipeline.chunk(arrived).released.poll(false)) {
      pipeline.open(++arrived + ring_chunks);
    } else {
      pipeline.help();
    }
  }
}

void Transfers::download(std::byte* to, Address from, int64_t bytes, Handle stream, bool wait) {
  const Driver& api = driver();
  if (bytes <= small_download_bytes && wait) {
    prepare_ring(1);
    gpu_.check(api.cuMemcpyDtoHAsync(ring_[0].data(), from, bytes, stream));
    prefetch_for_writing(to, bytes);  // in time that would be spent waiting
    gpu_.check(api.cuStreamSynchronize(stream));
    for (int64_t at = 0; at < bytes; at += 64) _mm_prefetch(ring_[0].data() + at, _MM_HINT_T1);
    std::memcpy(to, ring_[0].data(), bytes);
    return;
  }
  if (gpu_.knows_address(address_of(to))) {
    gpu_.check(api.cuMemcpyAsync(address_of(to), from, bytes, stream));
    if (wait) gpu_.check(api.cuStreamSynchronize(stream));
    return;
  }
  Pipeline pipeline(ring_, to, bytes, false);
  const int64_t pieces = pipeline.pieces();
  const int helpers = helpers_for(bytes);
  prepare_ring(pieces);
  if (helpers > 0) gpu_.check(api.cuStreamSynchronize(stream));
  const Crew::Shift shift(crew_, pipeline, helpers);
  for (int64_t requested = 0, arrived = 0, copied = 0; copied < pieces;) {
    if (requested < std::min(pieces, copied + ring_chunks)) {
      Chunk& chunk = pipeline.chunk(requested);
      gpu_.check(api.cuMemcpyDtoHAsync(chunk.data(), from + pipeline.start(requested),
                                       pipeline.size(requested), stream));
      chunk.released.record(stream);
      ++requested;
    }
    if (arrived < requested && pipeline.chunk(arrived).released.poll(false)) {
      pipeline.open(++arrived);
    } else if (pipeline.is_copied(copied)) {
      ++copied;
    } else if (requested == std::min(pieces, copied + ring_chunks)) {
      pipeline.help();
    }
  }
}

}  // namespace gpulib::cuda
