// Finds where the code for single threads may speculate. Until a thread has changed anything, a
// failed range test can simply start it again in careful code, which keeps calls out of its loops.
#include <algorithm>

#include "backends/cpu/simt/analysis/plan.hpp"

namespace gpulib::cpu::simt {
namespace {

using End = Block::End;
constexpr int64_t max_remainder = 3;
constexpr size_t max_remainder_ops = 32;

bool is_plain_access(const Op& op) {
  return (op.opcode == Opcode::ld || op.opcode == Opcode::st) && !op.orders_memory();
}

bool is_repeatable(const Op& op) {
  return op.opcode < Opcode::ld || (op.opcode == Opcode::ld && is_plain_access(op));
}

void mark_restarts(Plan& plan) {
  std::vector<Block>& blocks = plan.graph.blocks;
  std::vector<char> follows_effect(blocks.size());
  for (bool changed = true; std::exchange(changed, false);) {
    for (size_t b = 0; b < blocks.size(); ++b) {
      bool after = follows_effect[b];
      for (Op& op : blocks[b].ops) {
        op.restarts = !after && is_plain_access(op);
        after |= !is_repeatable(op);
      }
      for (int side = 0; after && side < blocks[b].successors(); ++side)
        changed |= !std::exchange(follows_effect[blocks[b].next[side]], true);
    }
  }
}

/// The c of a branch on `(x & c) == 0`, which is how compilers skip a remainder loop; or else 0.
int64_t tested_remainder(const Block& block) {
  const auto definition = [&](int reg) {
    return std::ranges::find_if(block.ops, [&](const Op& op) {
      return op.results.size() == 1 && op.results[0] == reg && op.inputs.size() == 2 &&
             op.inputs[1].is_integer();
    });
  };
  const auto test = definition(block.condition);
  if (test == block.ops.end() || test->opcode != Opcode::setp) return 0;
  const auto masked = definition(test->inputs[0].reg);
  return masked != block.ops.end() && masked->opcode == Opcode::bit_and ? masked->inputs[1].value
                                                                        : 0;
}

/// The blocks after the branch must be a preamble, a loop of one block, and its latch.
bool skips_short_loop(const Plan& plan, int branch) {
  const std::vector<Block>& blocks = plan.graph.blocks;
  const int preamble = branch + 1, body = branch + 2, latch = branch + 3, after = branch + 4;
  const auto leads_to = [&](int block, End end, int first, int second) {
    return blocks[block].end == end && (blocks[block].next == std::array{first, second} ||
                                        blocks[block].next == std::array{second, first});
  };
  const auto is_harmless = [&](int block) {
    return blocks[block].ops.size() <= max_remainder_ops &&
           std::ranges::all_of(blocks[block].ops, [](const Op& op) {
             return op.opcode < Opcode::ld || (op.opcode == Opcode::ld && op.restarts);
           });
  };
  return after < std::ssize(blocks) && leads_to(branch, End::branch, preamble, after) &&
         blocks[preamble].end == End::jump && blocks[preamble].next[0] == body &&
         leads_to(body, End::branch, latch, after) && blocks[latch].end == End::latch &&
         blocks[latch].next[0] == body && blocks[latch].ops.empty() && is_harmless(preamble) &&
         is_harmless(body);
}

}  // namespace

void find_speculation(Plan& plan) {
  mark_restarts(plan);
  for (int b = 0; b < std::ssize(plan.stops); ++b) {
    const Block& block = plan.graph.blocks[b];
    if (!skips_short_loop(plan, b) || !plan.registers[block.condition].follows_data) continue;
    const int64_t turns = tested_remainder(block);
    if (turns > 0 && turns <= max_remainder) plan.stops[b].blind_turns = static_cast<int>(turns);
  }
}

}  // namespace gpulib::cpu::simt
