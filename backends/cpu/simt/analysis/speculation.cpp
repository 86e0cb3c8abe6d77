// Finds where the code for single threads may speculate. Until a thread has changed anything, a
// failed range test can simply start it again in careful code, which keeps calls out of its loops.
#include <algorithm>
#include <map>

#include "backends/cpu/simt/analysis/plan.hpp"

namespace gpulib::cpu::simt {
namespace {

using End = Block::End;
constexpr int64_t max_remainder = 3;
constexpr size_t max_remainder_ops = 32, max_values_ahead = 3;

auto writes(int reg) {
  return [reg](const Op& op) { return std::ranges::contains(op.results, reg); };
}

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

/// The block's only op that writes `reg`, if that is `opcode` of something and a number.
const Op* only_definition(const Block& block, int reg, Opcode opcode) {
  if (std::ranges::count_if(block.ops, writes(reg)) != 1) return nullptr;
  const Op& op = *std::ranges::find_if(block.ops, writes(reg));
  return op.opcode == opcode && op.results[0] == reg && op.inputs.size() == 2 &&
                 op.inputs[1].is_integer()
             ? &op
             : nullptr;
}

/// The op whose result the block compares with 0, to go to `exit` if it is.
const Op* counter_of(const Block& block, int exit, Opcode opcode) {
  const Op* test = only_definition(block, block.condition, Opcode::setp);
  if (!test || test->type.is_float() || test->inputs[1].value != 0 ||
      !test->has(block.next[0] == exit ? "eq" : "ne"))
    return nullptr;
  const Op* counter = only_definition(block, test->inputs[0].reg, opcode);
  return counter && counter < test && counter->type.bits == test->type.bits ? counter : nullptr;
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

/// Compilers write a remainder loop as `n = x & c; while (n != 0) { ...; --n; }`.
void mark_remainder_loop(Plan& plan, int branch) {
  const std::vector<Block>& blocks = plan.graph.blocks;
  if (!skips_short_loop(plan, branch) || !plan.registers[blocks[branch].condition].follows_data)
    return;
  const Op *start = counter_of(blocks[branch], branch + 4, Opcode::bit_and),
           *step = counter_of(blocks[branch + 2], branch + 4, Opcode::add);
  if (!start || !step) return;
  const int counter = start->results[0];
  const int64_t turns = start->inputs[1].value;
  if (step->results[0] != counter || step->inputs[0].reg != counter ||
      step->inputs[1].value != -1 || turns <= 0 || turns > max_remainder ||
      std::ranges::any_of(blocks[branch + 1].ops, writes(counter)))
    return;
  plan.stops[branch].blind_turns = static_cast<int>(turns);
  plan.stops[branch].turn_counter = counter;
}

/// The loads of an unrolled loop then keep one limit in a register, and not one each.
void share_windows(Plan& plan) {
  std::map<std::tuple<int, int64_t, int>, int> windows;
  for (Block& block : plan.graph.blocks) {
    std::map<int, int> arrays;  // by the register of an element's address
    for (Op& op : block.ops) {
      if (op.opcode == Opcode::ld && op.restarts && arrays.contains(op.inputs[0].reg)) {
        const std::tuple kind(arrays[op.inputs[0].reg], op.offset, op.access_bytes());
        op.window = windows.try_emplace(kind, op.window).first->second;
      }
      for (const int result : op.results) arrays.erase(result);
      if (op.opcode == Opcode::add && op.inputs[0].reg >= 0 &&
          plan.registers[op.inputs[0].reg].invariant)
        arrays[op.results[0]] = op.inputs[0].reg;
    }
  }
}

void find_origins(Plan& plan) {
  const auto holds_address = [&](int reg) {
    return reg >= 0 && plan.graph.registers[reg].bits == 64 &&
           !plan.graph.registers[reg].is_float();
  };
  for (const Block& block : plan.graph.blocks) {
    for (const Op& op : block.ops) {
      if (op.opcode == Opcode::add && holds_address(op.results[0]) &&
          holds_address(op.inputs[0].reg) && plan.registers[op.inputs[0].reg].invariant)
        plan.registers[op.results[0]].origin = op.inputs[0].reg;
    }
  }
}

/// A loop's end is often mispredicted, and the next thread then waits for its own loop's bounds.
void mark_loads_ahead(Plan& plan) {
  size_t values = 0;
  for (Block& block : plan.graph.blocks) {
    if (!plan.has_loops || block.loop_depth > 0) return;
    for (Op& op : block.ops) {
      op.loads_ahead = op.opcode == Opcode::ld && op.restarts && !op.type.is_float() &&
                       op.type.bits <= 64 && plan.registers[op.inputs[0].reg].invariant &&
                       (values += op.results.size()) <= max_values_ahead;
    }
  }
}

}  // namespace

void find_speculation(Plan& plan) {
  mark_restarts(plan);
  mark_loads_ahead(plan);
  find_origins(plan);
  share_windows(plan);
  for (int b = 0; b < std::ssize(plan.stops); ++b) mark_remainder_loop(plan, b);
}

}  // namespace gpulib::cpu::simt
