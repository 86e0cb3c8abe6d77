#include <algorithm>
#include <climits>
#include <span>

#include "backends/cpu/simt/analysis/plan.hpp"

namespace gpulib::cpu::simt {
namespace {

using End = Block::End;
constexpr int max_loop_depth = 1000;

std::span<int> successors(Block& block) {
  return {block.next.data(), static_cast<size_t>(block.successors())};
}

void bypass_empty_blocks(std::vector<Block>& blocks) {
  constexpr int max_hops = 16;  // which also ends the search in an empty endless loop
  for (Block& block : blocks) {
    if (block.end == End::wait) continue;
    for (int& next : successors(block)) {
      for (int hop = 0; hop < max_hops && blocks[next].ops.empty() && blocks[next].end == End::jump;
           ++hop)
        next = blocks[next].next[0];
    }
    if (block.end == End::branch && block.next[0] == block.next[1]) block.end = End::jump;
  }
}

/// A depth-first search from block 0. A block that was not reached has the times -1.
struct Search {
  explicit Search(const std::vector<Block>& blocks)
      : entered(blocks.size(), -1), left(blocks.size(), -1) {
    std::vector<std::pair<int, int>> path = {{0, blocks[0].successors()}};
    int time = entered[0] = 0;
    while (!path.empty()) {
      auto& [block, remaining] = path.back();
      if (remaining == 0) {
        left[block] = ++time;
        path.pop_back();
        continue;
      }
      // The side that is searched last comes first in the order: make that the fall-through.
      const int next = blocks[block].next[blocks[block].successors() - remaining--];
      if (entered[next] >= 0) continue;
      entered[next] = ++time;
      path.emplace_back(next, blocks[next].successors());
    }
  }

  bool is_ancestor(int ancestor, int block) const {
    return entered[ancestor] <= entered[block] && left[block] <= left[ancestor];
  }

  std::vector<int> entered, left;
};

/// Sends every edge that closes a cycle through one new block for its target.
void add_latches(std::vector<Block>& blocks) {
  const Search search(blocks);
  const int count = static_cast<int>(blocks.size());
  std::vector<int> latch_of(count, -1);
  for (int from = 0; from < count; ++from) {
    for (int side = 0; search.entered[from] >= 0 && side < blocks[from].successors(); ++side) {
      const int header = blocks[from].next[side];
      if (!search.is_ancestor(header, from)) continue;
      if (latch_of[header] < 0) {
        latch_of[header] = static_cast<int>(blocks.size());
        blocks.push_back({.end = End::latch, .next = {header, -1}});
      }
      blocks[from].next[side] = latch_of[header];
    }
  }
}

bool may_wait_on_memory(const Op& op) {
  if (op.opcode == Opcode::atom) return !op.results.empty();
  return op.opcode == Opcode::fence || op.opcode == Opcode::timer ||
         (op.opcode == Opcode::ld && (op.has("volatile") || op.has("relaxed") ||
                                      op.has("acquire") || op.has("cv") || op.has("cg")));
}

/// An atomic whose result nothing reads cannot be what a loop waits on.
void drop_unread_atomic_results(Graph& graph) {
  std::vector<bool> is_read(graph.registers.size());
  for (const Block& block : graph.blocks) {
    for (const Op& op : block.ops) {
      for (const Input& input : op.inputs) {
        if (input.reg >= 0) is_read[input.reg] = true;
      }
    }
  }
  for (Block& block : graph.blocks) {
    for (Op& op : block.ops) {
      if (op.opcode == Opcode::atom && !op.results.empty() &&
          (op.results[0] < 0 || !is_read[op.results[0]]))
        op.results.clear();
    }
  }
}

/// For each block, the positions of the headers of the loops that it is in, outermost first.
std::vector<std::vector<int>> find_loops(std::vector<Block>& blocks, const Search& search,
                                         const std::vector<int>& reached) {
  std::vector<std::vector<int>> predecessors(blocks.size()), nests(blocks.size());
  for (const int from : reached) {
    for (const int to : successors(blocks[from])) predecessors[to].push_back(from);
  }
  for (const int header : reached) {
    const int position = -search.left[header];
    const auto latch = std::ranges::find_if(
        predecessors[header], [&](int from) { return blocks[from].end == End::latch; });
    if (latch == predecessors[header].end()) continue;
    if (nests[header].size() >= max_loop_depth)
      fail(GPULIB_ERROR_COMPILE, "its loops are nested deeper than the limit of {}",
           max_loop_depth);
    for (std::vector<int> unvisited = {*latch}; !unvisited.empty();) {
      const int block = unvisited.back();
      unvisited.pop_back();
      const bool is_known = !nests[block].empty() && nests[block].back() == position;
      if (is_known || (block != *latch && !search.is_ancestor(header, block))) continue;
      nests[block].push_back(position);
      blocks[*latch].polls |= std::ranges::any_of(blocks[block].ops, may_wait_on_memory);
      if (block != header)
        unvisited.insert(unvisited.end(), predecessors[block].begin(), predecessors[block].end());
    }
  }
  return nests;
}

}  // namespace

void order_blocks(Graph& graph) {
  std::vector<Block>& blocks = graph.blocks;
  drop_unread_atomic_results(graph);
  bypass_empty_blocks(blocks);
  add_latches(blocks);
  const Search search(blocks);
  std::vector<int> order;
  for (int block = 0; block < std::ssize(blocks); ++block) {
    if (search.entered[block] >= 0) order.push_back(block);
  }
  std::ranges::sort(order, {}, [&](int block) { return -search.left[block]; });

  auto keys = find_loops(blocks, search, order);
  for (const int block : order) {
    blocks[block].loop_depth = static_cast<int>(keys[block].size());
    keys[block].push_back(blocks[block].end == End::latch ? INT_MAX : -search.left[block]);
  }
  std::ranges::stable_sort(order, {},
                           [&](int block) -> const std::vector<int>& { return keys[block]; });

  std::vector<int> position(blocks.size());
  std::vector<Block> sorted;
  for (const int block : order) {
    position[block] = static_cast<int>(sorted.size());
    sorted.push_back(std::move(blocks[block]));
  }
  for (Block& block : sorted) {
    for (int& next : successors(block)) next = position[next];
  }
  blocks = std::move(sorted);
}

}  // namespace gpulib::cpu::simt
