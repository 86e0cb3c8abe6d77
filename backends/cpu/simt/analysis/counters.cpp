// Threads that leave a loop at different turns end with different counts, but those still in it
// agree. With a copy for the readers outside the loop, the counter itself can stay a scalar.
#include <algorithm>

#include "backends/cpu/simt/analysis/plan.hpp"

namespace gpulib::cpu::simt {
namespace {

constexpr int unknown = -1, not_a_counter = -2;

/// For each register that is only set to numbers and stepped by one op in a loop, that op's block.
std::vector<int> find_counters(const Graph& graph) {
  std::vector<int> stepped_in(graph.registers.size(), unknown);
  for (int b = 0; b < std::ssize(graph.blocks); ++b) {
    for (const Op& op : graph.blocks[b].ops) {
      for (const int reg : op.results) {
        if (reg < 0) continue;
        const bool is_plain = op.type.bits == 32 && graph.registers[reg].bits == 32 &&
                              !op.type.is_float() && op.results.size() == 1;
        if (is_plain && op.opcode == Opcode::mov && op.inputs.size() == 1 &&
            op.inputs[0].is_integer())
          continue;
        const bool steps = is_plain && op.opcode == Opcode::add && op.inputs[0].reg == reg &&
                           op.inputs[1].is_integer() && graph.blocks[b].loop_depth > 0;
        stepped_in[reg] = steps && stepped_in[reg] == unknown ? b : not_a_counter;
      }
    }
  }
  return stepped_in;
}

/// For each block in a loop, the latch of the innermost one.
std::vector<int> find_latches(const Graph& graph) {
  std::vector<int> latches(graph.blocks.size(), unknown), open;
  for (int b = static_cast<int>(graph.blocks.size()) - 1; b >= 0; --b) {
    if (graph.blocks[b].end == Block::End::latch) open.push_back(b);
    while (!open.empty() && graph.blocks[open.back()].next[0] > b) open.pop_back();
    if (!open.empty()) latches[b] = open.back();
  }
  return latches;
}

}  // namespace

void copy_counters(Graph& graph) {
  const std::vector<int> stepped_in = find_counters(graph), latches = find_latches(graph);
  std::vector<int> copies(graph.registers.size(), unknown);
  for (int b = 0; b < std::ssize(graph.blocks); ++b) {
    for (Op& op : graph.blocks[b].ops) {
      for (Input& input : op.inputs) {
        if (input.reg <= Graph::stack_pointer || stepped_in[input.reg] < 0) continue;
        const int latch = latches[stepped_in[input.reg]];
        if (latch == unknown || (b >= graph.blocks[latch].next[0] && b <= latch)) continue;
        if (copies[input.reg] == unknown) {
          copies[input.reg] = static_cast<int>(graph.registers.size());
          graph.registers.push_back(Type(graph.registers[input.reg]));
        }
        input.reg = copies[input.reg];
      }
    }
  }
  if (graph.registers.size() == copies.size()) return;
  for (Block& block : graph.blocks) {
    for (Op& op : std::exchange(block.ops, {})) {
      const int reg = op.results.empty() ? unknown : op.results[0];
      const ptx::Instruction* source = op.source;
      block.ops.push_back(std::move(op));
      if (reg < 0 || copies[reg] == unknown) continue;
      block.ops.push_back({.type = u32,
                           .results = {copies[reg]},
                           .inputs = {Input::of_register(reg)},
                           .source = source});
    }
  }
}

}  // namespace gpulib::cpu::simt
