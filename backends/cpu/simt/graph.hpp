// A kernel, with every function that it calls, as one control-flow graph.
#pragma once

#include <array>

#include "backends/cpu/simt/op.hpp"

namespace gpulib::cpu::simt {

using Extents = std::array<int, 3>;

inline constexpr int warp_size = 32;
inline constexpr int64_t max_shared_bytes = int64_t{227} << 10;
/// Checking leaves a gap after each variable, so that an overrun does not land in the next.
inline constexpr int64_t gap_bytes = 256, max_shared_gaps = 32;
inline constexpr int64_t shared_room = max_shared_bytes + 2 * gap_bytes * max_shared_gaps;
inline constexpr int64_t max_static_shared_bytes = int64_t{48} << 10;
inline constexpr int64_t max_local_bytes = int64_t{512} << 10;
/// For recursion and alloca, on top of the fixed frames.
inline constexpr int64_t stack_bytes = int64_t{64} << 10;
/// Generic addresses of local memory start here. No real address does, so they always reach C++.
inline constexpr int64_t local_window = int64_t{0x7FFE} << 48;

struct Block {
  enum class End : uint8_t {
    jump,
    branch,  ///< to next[0] where `condition` holds, and otherwise to next[1]
    wait,    ///< the last op is a barrier or a warp_sync, and only this block leads to next[0]
    latch,   ///< a loop's only way back to its header
    exit
  };

  int successors() const { return end == End::exit ? 0 : end == End::branch ? 2 : 1; }
  bool only_exits() const { return end == End::exit && ops.empty(); }

  std::vector<Op> ops;
  End end = End::exit;
  int condition = -1;
  std::array<int, 2> next = {-1, -1};
  int loop_depth = 0;
  bool polls = false;  ///< for a latch: the loop may be waiting for another thread
};

struct Graph {
  /// What lanes show each other across a wait; the carry flag; the top of the stack.
  enum : int { exchange32, exchange64, carry, stack_pointer };

  std::vector<Type> registers = {u32, u64, pred, u32};
  std::vector<Block> blocks;  ///< execution starts in block 0
  std::vector<int64_t> parameter_offsets;
  int64_t parameter_bytes = 0;
  int64_t static_shared_bytes = 0, dynamic_shared_start = 0;
  int64_t stack_start = 0, local_bytes = 0;                          ///< for each thread
  std::vector<std::pair<int64_t, int64_t>> shared_gaps, local_gaps;  ///< each from and to
  bool is_from_cub = false;
  bool is_checked = false, uses_dynamic_shared = false;
  bool has_generic_locals =
      false;  ///< so one generic address may mean a different place in each thread
};

}  // namespace gpulib::cpu::simt
