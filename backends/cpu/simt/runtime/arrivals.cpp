#include "backends/cpu/simt/runtime/arrivals.hpp"

#include <algorithm>

#include "backends/cpu/simt/runtime/worker.hpp"

namespace gpulib::cpu::simt {

// A thread that has returned holds up no barrier, so it is a fault only if the thread went on with
// the work that follows the barrier.
void Arrivals::check(const Worker& worker, std::span<Gang> gangs) {
  const Plan& plan = worker.plan();
  const auto thread_of = [&](const Gang& gang, uint64_t mask) {
    return gang.index * plan.geometry.lanes + std::countr_zero(mask);
  };
  const auto waiting = std::ranges::find_if(gangs, [](const Gang& gang) { return gang.live != 0; });
  if (waiting == gangs.end()) return;
  const Group& first =
      *std::ranges::min_element(std::span(waiting->groups, waiting->group_count), {},
                                [](const Group& group) { return std::countr_zero(group.mask); });
  const Op& barrier = *plan.stops[first.entry].wait;
  const auto refuse = [&](int absent, std::string_view doing, const Op& elsewhere) {
    worker.raise(thread_of(*waiting, first.mask), barrier,
                 text("divergent barrier: only part of the block reaches it, and thread ({}) {} {}",
                      worker.name_thread(absent), doing, elsewhere.source->place()));
  };
  for (Gang& gang : gangs) {
    for (const Group& group : std::span(gang.groups, gang.group_count)) {
      const Op& other = *plan.stops[group.entry].wait;
      // Only the aligned forms must be the same instruction in every thread.
      if (other.source != barrier.source && (other.source->opcode == "bar" || other.has("aligned")))
        refuse(thread_of(gang, group.mask), "waits at", other);
    }
    const uint64_t gone = std::exchange(gang.tail_mask, 0);
    if (gone == 0) continue;
    const Op& tail = *plan.sites[gang.tail_site];
    const auto [path, is_new] = paths_.try_emplace({first.entry, tail.tail_block});
    if (is_new) path->second = plan.leads_to(first.entry, tail.tail_block);
    if (path->second) refuse(thread_of(gang, gone), "went on to", tail);
  }
}

}  // namespace gpulib::cpu::simt
