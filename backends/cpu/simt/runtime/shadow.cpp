#include "backends/cpu/simt/runtime/shadow.hpp"

#include <bit>

#include "backends/cpu/simt/graph.hpp"

namespace gpulib::cpu::simt {
namespace {

[[gnu::target_clones("avx512f", "avx2", "default")]] bool replay_in_vectors(
    const Shadow& shadow, const uint32_t* addresses, int shift, uint32_t active,
    uint32_t first_stamp, bool writes) {
  const uint32_t leader = std::countr_zero(active), place = addresses[leader] >> shift;
  const uint32_t twist = (place ^ leader) % run_lanes;
  uint32_t unlike_line = 0, unlike_twist = 0;
#pragma omp simd reduction(| : unlike_line, unlike_twist)
  for (uint32_t lane = 0; lane < run_lanes; ++lane) {
    const uint32_t counts = -(active >> lane & 1);
    unlike_line |= counts & (addresses[lane] ^ (place - leader + lane) << shift);
    unlike_twist |=
        counts & (addresses[lane] ^ (place / run_lanes * run_lanes + (lane ^ twist)) << shift);
  }
  const uint32_t flip = unlike_line ? twist : 0, start = place - (leader ^ flip);
  if ((unlike_line && unlike_twist) || uint64_t{start} + run_lanes > shadow.granules) return false;

  uint32_t *const writers = shadow.writers + start, *const readers = shadow.readers + start,
                  *const others = shadow.other_readers + start;
  const uint32_t barrier = shadow.barrier, is_write = writes;
  uint32_t amiss = 0;
#pragma omp simd reduction(| : amiss)
  for (uint32_t i = 0; i < run_lanes; ++i) {
    const uint32_t stamp = first_stamp + (i ^ flip);
    const auto is_foreign = [&](uint32_t earlier) -> uint32_t {
      return (earlier >= barrier) & (((earlier ^ stamp) & thread_bits) != 0);
    };
    amiss |= active >> (i ^ flip) & (is_foreign(writers[i]) | (writers[i] == forbidden) |
                                     (~is_write & (writers[i] == never)) |
                                     (is_write & (is_foreign(readers[i]) | is_foreign(others[i]))));
  }
  if (amiss & 1) return false;
  if (writes) {
#pragma omp simd
    for (uint32_t i = 0; i < run_lanes; ++i)
      writers[i] = active >> (i ^ flip) & 1 ? first_stamp + (i ^ flip) : writers[i];
    return true;
  }
#pragma omp simd
  for (uint32_t i = 0; i < run_lanes; ++i) {
    const uint32_t stamp = first_stamp + (i ^ flip), reader = readers[i], other = others[i];
    const uint32_t is_active = active >> (i ^ flip) & 1, differs = (reader ^ stamp) & thread_bits;
    const uint32_t keeps = (reader >= barrier) & (differs > (other < barrier ? 0 : warp_size - 1));
    others[i] = is_active & keeps ? reader : other;
    readers[i] = is_active ? stamp : reader;
  }
  return true;
}

}  // namespace

bool replay_run(const Shadow& shadow, const uint32_t* addresses, int shift, uint32_t active,
                uint32_t first_stamp, bool writes) {
  return replay_in_vectors(shadow, addresses, shift, active, first_stamp, writes);
}

uint32_t replay_atomics(const Shadow shadow, const uint32_t* addresses, int shift, uint32_t active,
                        uint32_t first_stamp) {
  for (; active != 0; active &= active - 1) {
    const int lane = std::countr_zero(active);
    const uint32_t granule = std::rotr(addresses[lane], shift);  // huge if it is misaligned
    if (granule >= shadow.granules) break;
    const uint32_t writer = shadow.writers[granule];
    if ((!(writer & strong_bit) && (writer < long_ago || writer >= shadow.barrier)) ||
        shadow.readers[granule] >= shadow.barrier)
      break;
    shadow.writers[granule] = first_stamp + lane;
  }
  return active;
}

}  // namespace gpulib::cpu::simt
