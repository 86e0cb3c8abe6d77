// What generated code and the scheduler share.
#pragma once

#include <atomic>

#include "backends/cpu/heap.hpp"
#include "backends/cpu/jit/jit.hpp"
#include "backends/cpu/simt/analysis/plan.hpp"

namespace gpulib::cpu::simt {

/// Why a group is not running.
enum class Status : int32_t { ready, at_barrier, at_warp_sync, yielded };

/// Generated code returns one of these, or outcome(block, status) to say where its group stopped.
enum : int32_t { exited = -1, stopped = -2, restarted = -3 };
constexpr int32_t outcome(int block, Status status) {
  return block << 2 | static_cast<int32_t>(status);
}

struct Group {
  uint64_t mask;
  uint64_t* scalars;
  int32_t entry;
  Status status;
  uint32_t barrier, expected_threads;  ///< 0 threads means the whole block
};

struct alignas(64) Gang {
  uint64_t live;  ///< the lanes that have not exited
  std::byte* vectors;
  /// Interleaved by 32-bit words, so that one local address is contiguous across the lanes.
  std::byte* local;
  int32_t index;
  int32_t earliest_ready;  ///< the lowest entry among the other groups that could run
  int32_t polls;
  int32_t group_count;
  /// When checking: the last op with a tail_block that ran since the last barrier, and its lanes.
  int32_t tail_site;
  uint64_t tail_mask;
  Group groups[max_lanes];  ///< the first is the one that is running
  uint32_t members[max_lanes];
  /// For Graph::exchange32 and exchange64: what waiting lanes publish, and what released ones see.
  alignas(64) std::byte published[2][8 * max_lanes], exchanged[2][8 * max_lanes];
};

/// An access to shared memory may stray this far outside it without being caught, and lands in
/// padding.
inline constexpr int shared_slack = 1024;
inline constexpr int shared_padding = 4 * shared_slack;

/// The allocation that a site accessed last.
struct Window {
  Range range;
  /// Generated code may access window_span() bytes from any of this many addresses, before their
  /// offset.
  uint64_t first, places;
};

/// Contiguity that is not known in advance is tested in runs of this many lanes.
inline constexpr int tested_lanes = 16;

/// The most that generated code touches from one address of a load or store.
inline int64_t window_span(const Plan& plan, const Op& op) {
  const int64_t step = plan.shape(op.inputs[0].reg).lane_step();
  if (op.is_dense(step)) return step * plan.geometry.row_lanes;
  return int64_t{op.access_bytes()} * (plan.loads_by_row(op) && op.opcode == Opcode::ld
                                           ? 1
                                           : std::min(tested_lanes, plan.geometry.row_lanes));
}

/// What a checked kernel logs for an op. Unless Plan::logs_by_row, the record of an access to
/// shared memory is followed by a 32-bit address for each lane.
struct Record {
  int32_t site, gang;
  uint64_t mask;
  uint32_t rows[max_rows];
};

/// One thread's view of a launch.
struct WorkerState {
  static constexpr int input_slots = 1 + max_elements, result_slots = max_elements,
                       slot_bytes = 16 * max_lanes;

  uint32_t block[3], grid[3];
  uint32_t index, workers;
  int32_t whole_gangs;  ///< this many of the block's first gangs have a thread in every lane
  uint32_t shared_bytes, dynamic_shared_bytes;
  uint64_t threads, cached_bytes;  ///< in the launch; and the most output that is worth caching
  std::byte* shared;
  const std::byte* parameters;
  std::byte* module_data;
  Window* windows;  ///< one for each site
  const std::atomic<int32_t>* stop;
  /// Not null while all the block's gangs are whole and in one chunk. Generated code then goes from
  /// gang to gang at each barrier by itself, and keeps this pointing to the one that it is running.
  Gang* gang_in_step;

  /// Parks lanes of the running group, whose registers have been saved, at a block.
  void (*park)(WorkerState*, Gang*, int32_t entry, uint64_t mask);
  /// Does an op in C++, and returns 0 if that faulted. Its operands are in the slots, packed by
  /// lane. With `by_rows`, its address is given by row_bases and row_indices instead.
  int32_t (*serve)(WorkerState*, Gang*, int32_t site, int32_t by_rows, uint64_t mask);
  /// Where the next Record goes, and the values of the next store. Past the limit, call empty_log,
  /// which returns 0 if it found a fault.
  std::byte *log, *logged_values, *log_limit;
  int32_t (*empty_log)(WorkerState*);
  uint64_t row_bases[max_rows];
  uint32_t row_indices[max_rows];
  alignas(64) std::byte inputs[input_slots][slot_bytes], results[result_slots][slot_bytes];
};

using ChunkFunction = int32_t(WorkerState*, Gang*, int32_t entry);

/// Addresses in shared and local memory have 32 bits.
inline int address_bits(const Op& op) {
  return op.space == Space::shared || op.space == Space::local ? 32 : 64;
}

/// The width of each lane of an op's slots, other than its address.
inline int slot_bits(const Op& op) {
  return op.opcode >= Opcode::ld && op.opcode <= Opcode::atom ? op.type.bits : 64;
}

/// With `full`, the code assumes that every lane of the gang is in the group, and uses no masks.
/// For gangs of one thread it means that the code speculates, and may return `restarted`; the
/// thread must then be run from its start by the other version.
void emit_chunk(Builder& builder, const Plan& plan, int chunk, bool full);

}  // namespace gpulib::cpu::simt
