// The checker's shadow of shared memory, and its quick ways to replay accesses that are in order.
#pragma once

#include <cstddef>
#include <cstdint>

namespace gpulib::cpu::simt {

// A stamp holds an access's place in the log, in ticks; whether it was strong; and its thread.
inline constexpr uint32_t thread_bits = 0x7FF, strong_bit = 0x800, tick = 0x1000;
// Stamps from before the log's first tick.
inline constexpr uint32_t never = 0, forbidden = 1, long_ago = 2;
inline constexpr int run_lanes = 16;

/// The stamps of each granule's last writer and two of its readers, and of the last barrier.
struct Shadow {
  uint32_t *writers, *readers, *other_readers;
  size_t granules;
  uint32_t barrier;
};

/// Replays a run of lanes at once, if they use one granule each, side by side, and nothing is
/// amiss. Otherwise it changes nothing.
bool replay_run(const Shadow& shadow, const uint32_t* addresses, int shift, uint32_t active,
                uint32_t first_stamp, bool writes);
/// Replays atomic updates of one granule each, as far as nothing is amiss. Returns the other lanes.
uint32_t replay_atomics(Shadow shadow, const uint32_t* addresses, int shift, uint32_t active,
                        uint32_t first_stamp);

}  // namespace gpulib::cpu::simt
