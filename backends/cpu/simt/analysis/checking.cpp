// What a kernel that is being checked must record as it runs.
#include <algorithm>
#include <map>

#include "backends/cpu/simt/analysis/plan.hpp"

namespace gpulib::cpu::simt {
namespace {

bool is_barrier(const Block& block) {
  return block.end == Block::End::wait && block.ops.back().opcode == Opcode::barrier;
}

void mark_shared_memory_events(Plan& plan) {
  if (plan.graph.static_shared_bytes == 0 && !plan.graph.uses_dynamic_shared) return;
  plan.granule_bytes = 16;
  for (Block& block : plan.graph.blocks) {
    for (Op& op : block.ops) {
      op.is_logged = op.may_access_shared() || op.opcode == Opcode::fence || op.is_strong() ||
                     op.opcode == Opcode::warp_sync;
      if (op.may_access_shared())
        plan.granule_bytes = std::min(plan.granule_bytes, op.type_bytes());
    }
  }
}

bool is_plain_shared(const Op& op, Opcode opcode) {
  return op.opcode == opcode && op.space == Space::shared && !op.is_strong();
}

/// Loads by their address register, of those since it last changed.
using Loads = std::multimap<int, Op*>;

void forget_changed(Loads& loads, const Op& op) {
  for (const int reg : op.results) loads.erase(reg);
}

void share_records(Block& block) {
  Loads last;
  for (Op& op : block.ops) {
    if (op.is_logged && is_plain_shared(op, Opcode::ld) && !op.precedes_update) {
      if (const auto earlier = last.extract(op.inputs[0].reg)) {
        earlier.mapped()->next_in_record = op.site;
        op.is_logged = false;
      }
      last.emplace(op.inputs[0].reg, &op);
    } else if (op.is_logged) {
      last.clear();
    }
    forget_changed(last, op);
  }
}

/// Finds conditional stores to a place that the block before has read.
void mark_updates(Block& reading, Block& writing) {
  Loads loads;
  for (Block* block : {&reading, &writing}) {
    for (Op& op : block->ops) {
      if (block == &reading && is_plain_shared(op, Opcode::ld))
        loads.emplace(op.inputs[0].reg, &op);
      if (op.is_strong() || op.opcode == Opcode::fence) loads.clear();
      if (block == &writing && is_plain_shared(op, Opcode::st)) {
        for (auto [load, end] = loads.equal_range(op.inputs[0].reg); load != end; ++load) {
          if (load->second->offset == op.offset &&
              load->second->access_bytes() == op.access_bytes())
            load->second->precedes_update = op.is_update = true;
        }
      }
      forget_changed(loads, op);
    }
  }
}

void shorten_log(Plan& plan) {
  std::vector<Block>& blocks = plan.graph.blocks;
  std::vector<int> ways_in(blocks.size());
  for (const Block& block : blocks) {
    for (int side = 0; side < block.successors(); ++side) ++ways_in[block.next[side]];
  }
  for (Block& block : blocks) {
    for (const int next : block.next) {
      if (block.end == Block::End::branch && ways_in[next] == 1) mark_updates(block, blocks[next]);
    }
  }
  std::ranges::for_each(blocks, share_records);
}

void mark_tails(Plan& plan) {
  std::vector<Block>& blocks = plan.graph.blocks;
  if (std::ranges::none_of(blocks, is_barrier)) return;
  std::vector<char> leads_to_barrier(blocks.size());
  for (bool changed = true; std::exchange(changed, false);) {
    for (size_t b = blocks.size(); b-- > 0;) {
      bool leads = is_barrier(blocks[b]);
      for (int side = 0; side < blocks[b].successors(); ++side)
        leads |= leads_to_barrier[blocks[b].next[side]] != 0;
      changed |= std::exchange(leads_to_barrier[b], leads) != leads;
    }
  }
  for (int b = 0; b < std::ssize(blocks); ++b) {
    for (Op& op : blocks[b].ops) {
      const bool has_effect = (op.opcode == Opcode::st && op.space != Space::local) ||
                              op.opcode == Opcode::atom || op.opcode == Opcode::vprintf;
      if (has_effect && !leads_to_barrier[b]) op.tail_block = b;
    }
  }
}

}  // namespace

void mark_checked_ops(Plan& plan) {
  mark_shared_memory_events(plan);
  if (plan.granule_bytes > 0) shorten_log(plan);
  mark_tails(plan);
}

bool Plan::leads_to(int from, int to) const {
  std::vector<char> reached(graph.blocks.size());
  for (std::vector<int> unvisited = {from}; !unvisited.empty();) {
    const int b = unvisited.back();
    unvisited.pop_back();
    if (std::exchange(reached[b], true)) continue;
    const Block& block = graph.blocks[b];
    unvisited.insert(unvisited.end(), block.next.begin(), block.next.begin() + block.successors());
  }
  return reached[to];
}

}  // namespace gpulib::cpu::simt
