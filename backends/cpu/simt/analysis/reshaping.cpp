// Threads that know only their place in the whole grid cannot tell what shape their blocks have.
#include <algorithm>

#include "backends/cpu/simt/analysis/plan.hpp"

namespace gpulib::cpu::simt {
namespace {

class Origins {
 public:
  explicit Origins(const Graph& graph) : definitions_(graph.registers.size()) {
    for (const Block& block : graph.blocks) {
      for (const Op& op : block.ops) {
        for (const int reg : op.results) {
          if (reg >= 0) definitions_[reg].push_back(&op);
        }
      }
    }
  }

  /// Whether an op only passes a value on, to a register that never holds another.
  bool is_copy(const Op& op) const {
    return op.opcode == Opcode::mov && op.type.bits == 32 && op.inputs.size() == 1 &&
           defines_alone(op);
  }
  bool defines_alone(const Op& op) const {
    return op.results.size() == 1 && op.results[0] >= 0 && definitions_[op.results[0]].size() == 1;
  }

  bool is_number(const Input& input, int64_t number) const {
    return source(input).is_integer() && source(input).value == number;
  }
  bool is_special(const Input& input, Special which) const {
    const Op* op = definition(source(input));
    return op && op->opcode == Opcode::special && op->special == which;
  }

 private:
  const Op* definition(const Input& input) const {
    return input.reg >= 0 && definitions_[input.reg].size() == 1 ? definitions_[input.reg][0]
                                                                 : nullptr;
  }
  const Input& source(const Input& input) const {
    const Input* found = &input;
    // Copies of copies may form a cycle.
    for (size_t hops = 0;
         hops < definitions_.size() && definition(*found) && is_copy(*definition(*found)); ++hops)
      found = definition(*found)->inputs.data();
    return *found;
  }

  std::vector<std::vector<const Op*>> definitions_;
};

}  // namespace

bool reshape_blocks(Graph& graph, const Extents& from, const Extents& to) {
  const Origins origins(graph);
  std::vector<std::pair<Input*, int>> changes;
  for (int axis = 0; axis < 3; ++axis) {
    if (from[axis] == to[axis]) continue;
    const auto thread = static_cast<Special>(static_cast<int>(Special::tid_x) + axis),
               block = static_cast<Special>(static_cast<int>(Special::ctaid_x) + axis);
    const auto is_place = [&](const Input& input) {
      return origins.is_special(input, thread) || origins.is_special(input, block);
    };
    for (Block& each : graph.blocks) {
      for (Op& op : each.ops) {
        if (op.opcode == Opcode::special && (op.special == thread || op.special == block) &&
            !origins.defines_alone(op))
          return false;
        if (origins.is_copy(op) || std::ranges::none_of(op.inputs, is_place)) continue;
        // Any other use must be blockIdx * blockDim + threadIdx.
        if (op.opcode != Opcode::mad || !op.has("lo") || op.has("cc") || op.type.bits != 32 ||
            !origins.is_special(op.inputs[2], thread))
          return false;
        const int size = origins.is_special(op.inputs[0], block) ? 1 : 0;
        if (!origins.is_special(op.inputs[1 - size], block) ||
            !origins.is_number(op.inputs[size], from[axis]))
          return false;
        changes.emplace_back(&op.inputs[size], to[axis]);
      }
    }
  }
  for (const auto& [input, size] : changes) *input = Input::of_number(size);
  return true;
}

}  // namespace gpulib::cpu::simt
