#include <algorithm>

#include "backends/cpu/simt/analysis/plan.hpp"

namespace gpulib::cpu::simt {
namespace {

// The sets take this many bits times a small constant.
constexpr size_t max_set_bits = size_t{1} << 31;

/// Calls read(reg) and write(reg) in the order in which the block does those things.
template <typename Read, typename Write>
void each_access(const Block& block, Read read, Write write) {
  for (const Op& op : block.ops) {
    for (const Input& input : op.inputs) {
      if (input.reg >= 0) read(input.reg);
    }
    for (const int result : op.results) {
      if (result >= 0) write(result);
    }
  }
  if (block.end == Block::End::branch) read(block.condition);
}

/// Lowering keeps the stack pointer and return sites up to date whether or not anything needs them.
void drop_unneeded_ops(Plan& plan) {
  std::vector<std::vector<const Op*>> definitions(plan.registers.size());
  std::vector<int> unvisited;
  const auto need_inputs = [&](const Op& op) {
    for (const Input& input : op.inputs) unvisited.push_back(input.reg);
  };
  const auto is_removable = [](const Op& op) { return op.opcode <= Opcode::parameter; };
  for (const Block& block : plan.graph.blocks) {
    if (block.end == Block::End::branch) unvisited.push_back(block.condition);
    for (const Op& op : block.ops) {
      if (!is_removable(op)) need_inputs(op);
      for (const int result : op.results) {
        if (result >= 0) definitions[result].push_back(&op);
      }
    }
  }
  // Other lanes read these across a wait.
  unvisited.insert(unvisited.end(), {Graph::exchange32, Graph::exchange64});
  while (!unvisited.empty()) {
    const int reg = unvisited.back();
    unvisited.pop_back();
    if (reg < 0 || std::exchange(plan.registers[reg].is_read, true)) continue;
    for (const Op* definition : definitions[reg]) need_inputs(*definition);
  }
  for (Block& block : plan.graph.blocks) {
    std::erase_if(block.ops, [&](const Op& op) {
      return is_removable(op) && std::ranges::none_of(op.results, [&](int reg) {
               return reg >= 0 && plan.registers[reg].is_read;
             });
    });
  }
}

}  // namespace

void find_liveness(Plan& plan) {
  drop_unneeded_ops(plan);
  const std::vector<Block>& blocks = plan.graph.blocks;
  const int count = static_cast<int>(blocks.size());
  std::vector<std::vector<int>> read_first(count);
  std::vector<int> written_in(plan.registers.size(), -1);
  for (int b = 0; b < count; ++b) {
    const auto read = [&](int reg) {
      if (written_in[reg] == b) return;
      int& number = plan.registers[reg].crossing;
      if (number < 0) {
        number = static_cast<int>(plan.crossing_registers.size());
        plan.crossing_registers.push_back(reg);
      }
      read_first[b].push_back(number);
    };
    each_access(blocks[b], read, [&](int reg) { written_in[reg] = b; });
  }
  const size_t crossing = plan.crossing_registers.size();
  if (crossing * count > max_set_bits) {
    fail(GPULIB_ERROR_COMPILE,
         "it has {} blocks and {} registers that outlive one; the limit on their product is {}",
         count, crossing, max_set_bits);
  }

  plan.stops.resize(count, {.live = RegisterSet(crossing), .dirty = RegisterSet(crossing)});
  RegisterSet live(crossing);
  for (bool changed = true; std::exchange(changed, false);) {
    for (int b = count - 1; b >= 0; --b) {
      live.reset();
      for (int side = 0; side < blocks[b].successors(); ++side)
        live |= plan.stops[blocks[b].next[side]].live;
      each_access(
          blocks[b], [](int) {},
          [&](int reg) {
            if (plan.registers[reg].crossing >= 0) live.reset(plan.registers[reg].crossing);
          });
      for (const int number : read_first[b]) live.set(number);
      if (live == plan.stops[b].live) continue;
      plan.stops[b].live = live;
      changed = true;
    }
  }
}

}  // namespace gpulib::cpu::simt
