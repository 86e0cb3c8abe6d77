#include "backends/cpu/simt/analysis/plan.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "backends/cpu/jit/jit.hpp"
#include "core/base/numbers.hpp"

namespace gpulib::cpu::simt {
namespace {

using End = Block::End;
// LLVM's time grows faster than a function's size, so a kernel is compiled in chunks of about this
// many ops. A loop is cut only if it is several times as large.
constexpr size_t chunk_ops = 300, loop_chunk_ops = 1200;
constexpr Extents line_of_threads = {512, 1, 1};

template <typename Test>
bool any_op(const Graph& graph, Test test) {
  return std::ranges::any_of(
      graph.blocks, [&](const Block& block) { return std::ranges::any_of(block.ops, test); });
}

bool knows_warps(const Op& op) {
  if (op.opcode == Opcode::special)
    return op.special >= Special::laneid && op.special <= Special::lanemask_gt;
  return op.opcode == Opcode::warp_sync || op.opcode == Opcode::activemask;
}

bool orders(const Op& op) {
  return op.opcode == Opcode::fence || op.opcode == Opcode::atom || op.orders_memory();
}

bool is_unusual_barrier(const Op& op) {
  return op.opcode == Opcode::barrier && !(op.has("sync") && op.inputs.size() == 1 &&
                                           op.inputs[0].is_integer() && op.inputs[0].value == 0);
}

Geometry choose_geometry(const Graph& graph, const Extents& block, bool plain_barriers,
                         bool narrow) {
  const int lines = block[1] * block[2];
  const bool warps_matter = !plain_barriers || any_op(graph, knows_warps);
  // The scheduler counts arrivals at an unusual barrier by gangs, so those must be warps.
  int lanes =
      target_isa() == Isa::avx512 && plain_barriers && block[0] * lines > warp_size && !narrow
          ? max_lanes
          : warp_size;
  int pitch = block[0];
  if (lines == 1) {
    pitch = static_cast<int>(round_up(pitch, lanes));
  } else if (!warps_matter && pitch > 8) {
    pitch = static_cast<int>(round_up(pitch, 16));
  }
  int row_lanes =
      std::min(1 << std::countr_zero<unsigned>(pitch), warps_matter ? warp_size : lanes);
  if (row_lanes * max_rows < warp_size) row_lanes = lanes;
  lanes = std::min(lanes, row_lanes * max_rows);
  return {block, pitch, lanes, row_lanes,
          static_cast<int>(ceil_div(int64_t{pitch} * lines, lanes))};
}

bool loops_over_doubles(const Graph& graph) {
  return std::ranges::any_of(graph.blocks, [](const Block& block) {
    return block.loop_depth > 0 && std::ranges::count(block.ops, f64, &Op::type) > 8;
  });
}

/// Lanes that gather go no faster than single threads, which also waste nothing on divergence.
bool mostly_gathers(const Plan& plan) {
  constexpr double turns_per_loop = 16, ops_per_gather = 5;
  double ops = 0, gathers = 0;
  for (const Block& block : plan.graph.blocks) {
    const double weight = std::pow(turns_per_loop, std::min(block.loop_depth, 8));
    for (const Op& op : block.ops) {
      ops += weight;
      if (!op.accesses_memory()) continue;
      const Plan::Register& address = plan.registers[op.inputs[0].reg];
      if (address.shape.has_vector() ? !address.follows_threads : address.shape.lane_step() > 64)
        gathers += weight;
    }
  }
  return gathers * ops_per_gather > ops;
}

/// Stores that bypass the caches are not ordered, and are slow to read back or to repeat.
void mark_streaming_stores(Plan& plan) {
  Graph& graph = plan.graph;
  if (plan.geometry.lanes == 1 || any_op(graph, orders)) return;
  std::vector<char> is_loaded(plan.registers.size());
  for (Block& block : graph.blocks) {
    for (Op& op : block.ops) {
      if (op.opcode == Opcode::ld) is_loaded[op.inputs[0].reg] = true;
      op.streams = op.opcode == Opcode::st && op.space == Space::global && block.loop_depth == 0 &&
                   !is_loaded[op.inputs[0].reg];
    }
  }
}

void number_sites(Plan& plan) {
  for (Block& block : plan.graph.blocks) {
    if (block.end == End::wait) plan.stops[block.next[0]].wait = &block.ops.back();
    for (Op& op : block.ops) {
      if (op.opcode < Opcode::ld) continue;
      op.site = op.window = static_cast<int>(plan.sites.size());
      plan.sites.push_back(&op);
    }
  }
}

void cut_chunks(Plan& plan) {
  size_t size = 0;
  plan.chunk_starts = {0};
  for (int b = 0; b < std::ssize(plan.stops); ++b) {
    const Block& block = plan.graph.blocks[b];
    const bool in_loop =
        block.loop_depth > 0 && plan.graph.blocks[std::max(b - 1, 0)].loop_depth > 0;
    // A published value is handed over in a register unless the wait really waits.
    const bool may_cut = !plan.stops[b].wait && !plan.stops[b].is_masked &&
                         block.end != End::latch && !block.only_exits();
    if (may_cut && size > (in_loop ? loop_chunk_ops : chunk_ops)) {
      plan.chunk_starts.push_back(b);
      size = 0;
    }
    plan.stops[b].chunk = static_cast<int>(plan.chunk_starts.size()) - 1;
    size += block.ops.size() + 1;
  }
  plan.chunk_starts.push_back(static_cast<int>(plan.stops.size()));
}

void mark_entries(Plan& plan) {
  plan.stops[0].is_entry = plan.stops[0].is_full_entry = true;
  for (int b = 0; b < std::ssize(plan.stops); ++b) {
    const Block& block = plan.graph.blocks[b];
    Plan::Stop& here = plan.stops[b];
    here.is_entry |= here.is_join;
    // A way into the middle of a loop would cost whole gangs more than it saves.
    here.is_full_entry |= here.is_join && block.loop_depth == 0;
    for (int side = 0; side < block.successors(); ++side) {
      Plan::Stop& next = plan.stops[block.next[side]];
      const bool leaves = next.chunk != here.chunk || block.polls ||
                          (next.wait && next.wait->opcode == Opcode::barrier);
      next.is_full_entry |= leaves;
      next.is_entry |=
          leaves || next.wait || (plan.diverges(block) && here.meeting == 0 && !here.is_masked);
    }
  }
}

void find_dirty_registers(Plan& plan) {
  for (bool changed = true; std::exchange(changed, false);) {
    for (int b = 0; b < std::ssize(plan.stops); ++b) {
      const Block& block = plan.graph.blocks[b];
      if (block.end == End::wait && block.ops.back().opcode == Opcode::barrier) continue;
      RegisterSet dirty = plan.stops[b].dirty;
      for (const Op& op : block.ops) {
        for (const int reg : op.results) {
          if (reg >= 0 && plan.registers[reg].crossing >= 0)
            dirty.set(plan.registers[reg].crossing);
        }
      }
      for (int side = 0; side < block.successors(); ++side) {
        Plan::Stop& next = plan.stops[block.next[side]];
        if (next.chunk != plan.stops[b].chunk || dirty.is_subset_of(next.dirty)) continue;
        next.dirty |= dirty;
        changed |= block.next[side] <= b;
      }
    }
  }
}

void assign_slots(Plan& plan) {
  const int rows = plan.geometry.rows();
  RegisterSet saved(plan.crossing_registers.size());
  for (const int reg : plan.crossing_registers) {
    Plan::Register& info = plan.registers[reg];
    if (info.invariant) continue;
    saved.set(info.crossing);
    info.first_scalar = plan.scalar_words;
    plan.scalar_words += info.shape.scalar_count(rows) *
                         static_cast<int>(ceil_div(plan.graph.registers[reg].bits, 64));
    info.vector_offset = plan.vector_bytes;
    if (info.shape.has_vector())
      plan.vector_bytes +=
          round_up(int64_t{plan.geometry.lanes} * plan.graph.registers[reg].bytes(), 64);
  }
  for (Plan::Stop& stop : plan.stops) {
    stop.live &= saved;
    for (size_t number = stop.live.find_first(); stop.is_entry && number != RegisterSet::npos;
         number = stop.live.find_next(number)) {
      const int reg = plan.crossing_registers[number];
      const auto words =
          plan.shape(reg).scalar_count(rows) * ceil_div(plan.graph.registers[reg].bits, 64);
      for (int word = 0; word < words; ++word)
        stop.scalars.push_back(plan.registers[reg].first_scalar + word);
    }
  }
}

}  // namespace

Plan::Plan(Graph lowered, const Extents& block, bool wide_grid)
    : graph(std::move(lowered)), launched_block(block) {
  order_blocks(graph);
  copy_counters(graph);
  registers.resize(graph.registers.size());
  has_loops = std::ranges::contains(graph.blocks, End::latch, &Block::end);
  polls = std::ranges::any_of(graph.blocks, &Block::polls);
  plain_barriers = !any_op(graph, is_unusual_barrier);
  gangs_are_independent =
      !polls && !any_op(graph, [](const Op& op) { return op.opcode == Opcode::barrier; });
  const bool has_shared = graph.static_shared_bytes > 0 || graph.uses_dynamic_shared;
  const bool threads_are_independent =
      gangs_are_independent && !has_shared && !any_op(graph, knows_warps);
  // Within a block, fences cost nothing and printed lines keep their order.
  gangs_are_separable =
      gangs_are_independent && !has_shared && !graph.is_checked &&
      !any_op(graph, [](const Op& op) { return orders(op) || op.opcode == Opcode::vprintf; });
  // Long lines stream through memory, but the lanes of a compact tile tend to loop alike.
  const bool prefers_lines =
      wide_grid && block[1] * block[2] > 1 && (!has_loops || block[0] % 16 != 0);
  const bool reshaped =
      threads_are_independent && prefers_lines && reshape_blocks(graph, block, line_of_threads);
  geometry = choose_geometry(graph, reshaped ? line_of_threads : block, plain_barriers, false);

  find_liveness(*this);
  find_shapes(*this);
  if (!graph.is_checked && join_field_accesses(*this)) find_shapes(*this);
  // Two warps of wide structs, or of a loop over doubles, would not fit the registers.
  const auto is_wide = [&](const Op& op) {
    return op.opcode == Opcode::ld && op.results.size() > 4 && !loads_by_row(op);
  };
  if (geometry.lanes > warp_size && (any_op(graph, is_wide) || loops_over_doubles(graph))) {
    geometry = choose_geometry(graph, geometry.block, plain_barriers, true);
    find_shapes(*this);
  }
  if (threads_are_independent && graph.local_bytes == 0 && mostly_gathers(*this)) {
    const Extents shape = geometry.block;
    geometry = {shape, shape[0], 1, 1, shape[0] * shape[1] * shape[2]};
    find_shapes(*this);
    if (!graph.is_checked && join_field_accesses(*this)) find_shapes(*this);
  }
  mark_streaming_stores(*this);
  number_sites(*this);
  find_masked_regions(*this);
  cut_chunks(*this);
  if (geometry.lanes == 1 && chunk_starts.size() == 2 && !graph.is_checked) find_speculation(*this);
  if (graph.is_checked) mark_checked_ops(*this);
  mark_entries(*this);
  find_dirty_registers(*this);
  assign_slots(*this);
}

bool Plan::loads_by_row(const Op& load) const {
  const bool private_to_thread =
      load.space == Space::local || (load.space == Space::generic && graph.has_generic_locals);
  return !private_to_thread && shape(load.inputs[0].reg).is_constant_in_rows();
}

}  // namespace gpulib::cpu::simt
