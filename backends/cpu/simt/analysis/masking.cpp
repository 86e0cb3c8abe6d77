// Finds the short divergent branches that are cheaper to run under masks than to schedule.
#include <algorithm>
#include <climits>
#include <map>

#include "backends/cpu/simt/analysis/plan.hpp"

namespace gpulib::cpu::simt {
namespace {

using End = Block::End;
constexpr size_t max_masked_ops = 64;

/// The lowest and highest of the blocks that lead to one.
struct Predecessors {
  int first = INT_MAX, last = -1;
};

/// Where the sides of a branch meet, if nothing else enters, loops or waits before that; or else 0.
int find_meeting(const Plan& plan, const std::vector<Predecessors>& predecessors, int branch) {
  const std::vector<Block>& blocks = plan.graph.blocks;
  int meeting = std::ranges::max(blocks[branch].next);
  size_t size = 0;
  for (int b = branch + 1; b < meeting; ++b) {
    const Block& block = blocks[b];
    size += block.ops.size() + 1;
    if (size > max_masked_ops || (block.end != End::jump && block.end != End::branch)) return 0;
    if (predecessors[b].first < branch || predecessors[b].last > b) return 0;
    if (std::ranges::any_of(block.ops, [](const Op& op) { return op.opcode > Opcode::atom; }))
      return 0;
    for (int side = 0; side < block.successors(); ++side)
      meeting = std::max(meeting, block.next[side]);
  }
  // Lanes that exit need no parking, and the rest of a whole gang then needs no masks.
  return blocks[meeting].only_exits() ? 0 : meeting;
}

struct Written {
  std::vector<int> blended;  ///< some lanes keep another value than the last one written
  std::vector<int> fresh;
};

Written find_written(const Plan& plan, int branch, int meeting) {
  std::map<int, int> writes;
  for (int b = branch + 1; b < meeting; ++b) {
    for (const Op& op : plan.graph.blocks[b].ops) {
      for (const int reg : op.results) {
        if (reg >= 0 && plan.registers[reg].crossing >= 0 && !plan.registers[reg].invariant)
          ++writes[reg];
      }
    }
  }
  Written written;
  for (const auto& [reg, count] : writes) {
    const auto is_live = [&, number = plan.registers[reg].crossing](int block) {
      return plan.stops[block].live[number];
    };
    const bool was_live = std::ranges::any_of(plan.graph.blocks[branch].next, is_live);
    if (count > 1 || was_live) written.blended.push_back(reg);
    if (!was_live) written.fresh.push_back(reg);
  }
  return written;
}

}  // namespace

void find_masked_regions(Plan& plan) {
  const std::vector<Block>& blocks = plan.graph.blocks;
  std::vector<Predecessors> predecessors(blocks.size());
  for (int b = 0; b < std::ssize(blocks); ++b) {
    for (int side = 0; side < blocks[b].successors(); ++side) {
      Predecessors& known = predecessors[blocks[b].next[side]];
      known = {std::min(known.first, b), b};
    }
  }
  for (int branch = 0; branch < std::ssize(blocks); ++branch) {
    const int meeting =
        plan.diverges(blocks[branch]) ? find_meeting(plan, predecessors, branch) : 0;
    if (meeting == 0) continue;
    auto [blended, fresh] = find_written(plan, branch, meeting);
    if (std::ranges::any_of(blended,
                            [&](int reg) { return plan.shape(reg).form != Shape::Form::varying; }))
      continue;
    plan.stops[branch].meeting = meeting;
    plan.stops[branch].blended = std::move(blended);
    plan.stops[branch].fresh = std::move(fresh);
    for (int b = branch + 1; b < meeting; ++b) {
      plan.stops[b].is_masked = true;
      plan.stops[b].is_join = false;
    }
    plan.stops[meeting].is_join &=
        predecessors[meeting].first < branch || predecessors[meeting].last > meeting;
    branch = meeting - 1;
  }
}

}  // namespace gpulib::cpu::simt
