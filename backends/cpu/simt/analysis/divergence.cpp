// Plays out, for each branch that may split a group, the order in which the scheduler would run
// the two sides, to find where they meet again.
#include <map>

#include "backends/cpu/simt/analysis/plan.hpp"

namespace gpulib::cpu::simt {
namespace {

class Divergence {
 public:
  explicit Divergence(Plan& plan)
      : plan_(plan),
        blocks_(plan.graph.blocks),
        visited_(blocks_.size(), -1),
        found_(plan.crossing_registers.size()),
        written_(found_),
        stepping_(found_) {
    for (size_t number = 0; number < stepping_.size(); ++number)
      stepping_[number] = plan.shape(plan.crossing_registers[number]).lane_step() != 0;
    for (const Block& block : blocks_) {
      auto& writes = writes_.emplace_back();
      for (const Op& op : block.ops) {
        for (const int reg : op.results) {
          if (reg >= 0 && plan.registers[reg].crossing >= 0)
            writes.push_back(plan.registers[reg].crossing);
        }
      }
    }
  }

  const RegisterSet& find() {
    for (int branch = 0; branch < std::ssize(blocks_); ++branch) {
      if (plan_.diverges(blocks_[branch])) follow(branch);
    }
    return found_;
  }

 private:
  void follow(int branch) {
    // Each waiting group has a label. A block that two labels reach is a join, and starts a new
    // label.
    std::map<int, int> waiting;
    std::vector<int> joins;
    const auto arrive = [&](int block, int label) {
      if (blocks_[block].only_exits()) return;
      if (const auto other = waiting.find(block); other != waiting.end()) {
        if (std::exchange(other->second, other->second == label ? label : block) != label)
          joins.push_back(block);
      } else if (visited_[block] != branch) {
        waiting.emplace(block, label);
      }
    };
    for (const int side : {0, 1}) arrive(blocks_[branch].next[side], -1 - side);
    written_.reset();
    bool loops = false;
    while (waiting.size() > 1) {
      const auto [block, label] = *waiting.begin();
      waiting.erase(waiting.begin());
      visited_[block] = branch;
      loops |= blocks_[block].end == Block::End::latch;
      for (const int number : writes_[block]) written_.set(number);
      for (int side = 0; side < blocks_[block].successors(); ++side)
        arrive(blocks_[block].next[side], label);
    }
    // Lanes leave a loop over indices in a few groups, which are better apart than with gathers.
    if (loops && !plan_.registers[blocks_[branch].condition].follows_data) written_ -= stepping_;
    for (const int join : joins) {
      plan_.stops[join].is_join = true;
      found_ |= written_ & plan_.stops[join].live;
    }
  }

  Plan& plan_;
  const std::vector<Block>& blocks_;
  std::vector<std::vector<int>> writes_;
  std::vector<int> visited_;
  RegisterSet found_, written_, stepping_;
};

}  // namespace

std::vector<int> find_divergent_registers(Plan& plan) {
  Divergence divergence(plan);
  const RegisterSet& found = divergence.find();
  std::vector<int> registers;
  for (size_t number = found.find_first(); number != RegisterSet::npos;
       number = found.find_next(number)) {
    registers.push_back(plan.crossing_registers[number]);
  }
  return registers;
}

}  // namespace gpulib::cpu::simt
