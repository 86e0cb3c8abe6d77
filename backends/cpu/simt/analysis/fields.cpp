// Joins the accesses to neighbouring fields of an array of structs into one, which is then a
// contiguous access and a shuffle instead of a gather for each field.
#include <algorithm>

#include "backends/cpu/simt/analysis/plan.hpp"

namespace gpulib::cpu::simt {
namespace {

constexpr size_t max_distance = 64;  // in ops

bool reads(const Op& op, int reg) {
  return reg >= 0 && std::ranges::contains(op.inputs, reg, &Input::reg);
}

bool share_registers(const Op& a, const Op& b) {
  const auto disturbs = [](const Op& writer, const Op& other) {
    return std::ranges::any_of(writer.results, [&](int reg) {
      return reads(other, reg) || (reg >= 0 && std::ranges::contains(other.results, reg));
    });
  };
  return disturbs(a, b) || disturbs(b, a);
}

bool is_same_array(const Op& a, const Op& b) {
  return a.opcode == b.opcode && a.inputs[0].reg == b.inputs[0].reg && a.type == b.type &&
         a.space == b.space && !b.orders_memory();
}

bool may_swap(const Op& access, const Op& other) {
  if (share_registers(access, other)) return false;
  if (other.opcode < Opcode::ld) return true;
  if (access.opcode == Opcode::ld) return other.opcode == Opcode::ld && !other.orders_memory();
  const bool apart = access.offset + access.access_bytes() <= other.offset ||
                     other.offset + other.access_bytes() <= access.offset;
  return is_same_array(access, other) && apart;
}

/// Joins ops[first] with one later access. Loads move up, and stores move down.
bool join_one(std::vector<Op>& ops, size_t first, int64_t stride) {
  const bool loads = ops[first].opcode == Opcode::ld;
  for (size_t second = first + 1; second < std::min(ops.size(), first + max_distance); ++second) {
    const Op &a = ops[first], &b = ops[second];
    if (!is_same_array(a, b) || share_registers(a, b)) continue;
    const Op &low = a.offset < b.offset ? a : b, &high = a.offset < b.offset ? b : a;
    if (low.offset + low.access_bytes() != high.offset ||
        a.access_bytes() + b.access_bytes() > stride)
      continue;
    if (!std::all_of(&ops[first + 1], &ops[second],
                     [&](const Op& other) { return may_swap(loads ? b : a, other); }))
      return false;
    Op joined = low;
    joined.results.insert(joined.results.end(), high.results.begin(), high.results.end());
    joined.inputs.insert(joined.inputs.end(), high.inputs.begin() + 1, high.inputs.end());
    ops[loads ? first : second] = std::move(joined);
    ops.erase(ops.begin() + static_cast<ptrdiff_t>(loads ? second : first));
    return true;
  }
  return false;
}

}  // namespace

bool join_field_accesses(Plan& plan) {
  bool changed = false;
  for (Block& block : plan.graph.blocks) {
    for (size_t i = 0; i < block.ops.size();) {
      const Op& op = block.ops[i];
      const bool is_plain = (op.opcode == Opcode::ld || op.opcode == Opcode::st) &&
                            op.space != Space::local && !op.orders_memory();
      const int64_t widest = int64_t{max_elements} * op.type.bytes();
      // Loads that a whole row shares gain only by sharing a range test.
      const bool by_row =
          is_plain && op.opcode == Opcode::ld && op.space != Space::shared && plan.loads_by_row(op);
      const int64_t stride = by_row     ? widest
                             : is_plain ? plan.shape(op.inputs[0].reg).lane_step()
                                        : 0;
      if (stride > 0 && stride <= widest && join_one(block.ops, i, stride)) {
        changed = true;
      } else {
        ++i;
      }
    }
  }
  return changed;
}

}  // namespace gpulib::cpu::simt
