#include <emmintrin.h>

#include <algorithm>
#include <bit>

#include "backends/cpu/array/operations.hpp"
#include "backends/cpu/parallel.hpp"
#include "core/base/numbers.hpp"

namespace gpulib::cpu {
namespace {

constexpr int64_t parallel_chunks = 16, word_flags = 64;

/// A bit for each of up to 64 flags.
uint64_t flag_bits(const uint8_t* flags, int64_t count) {
  uint64_t bits = 0;
  int64_t i = 0;
  for (; i + 16 <= count; i += 16) {
    const __m128i some = _mm_loadu_si128(reinterpret_cast<const __m128i*>(flags + i));
    bits |= uint64_t(~_mm_movemask_epi8(_mm_cmpeq_epi8(some, _mm_setzero_si128())) & 0xFFFF) << i;
  }
  for (; i < count; ++i) bits |= uint64_t{flags[i] != 0} << i;
  return bits;
}

}  // namespace

void run_compaction(const gpulib_compaction& job) {
  const int64_t chunks = ceil_div(job.length, GPULIB_COMPACTION_CHUNK);
  auto *counts = pointer_to<int64_t>(job.counts), *positions = pointer_to<int64_t>(job.positions);
  parallel_ranges(chunks, chunks >= parallel_chunks, [&](int64_t first, int64_t last) {
    for (int64_t chunk = first; chunk < last; ++chunk) {
      const int64_t end = std::min((chunk + 1) * GPULIB_COMPACTION_CHUNK, job.length);
      int64_t found = positions && chunk > 0 ? counts[chunk - 1] : 0;
      for (int64_t at = chunk * GPULIB_COMPACTION_CHUNK; at < end; at += word_flags) {
        uint64_t bits =
            flag_bits(pointer_to<uint8_t>(job.flags) + at, std::min(word_flags, end - at));
        if (!positions) {
          found += std::popcount(bits);
          continue;
        }
        // Another library may be changing the flags.
        for (const int64_t limit = counts[chunk]; bits != 0 && found < limit; bits &= bits - 1)
          positions[found++] = at + std::countr_zero(bits);
      }
      if (!positions) counts[chunk] = found;
    }
  });
}

}  // namespace gpulib::cpu
