// Chooses which group of a block runs next, and lets waiting groups go on.
#include <algorithm>
#include <climits>
#include <cstring>

#include "backends/cpu/simt/runtime/worker.hpp"
#include "core/base/numbers.hpp"

namespace gpulib::cpu::simt {
namespace {

std::span<Group> groups_of(Gang& gang) {
  return {gang.groups, static_cast<size_t>(gang.group_count)};
}

/// Field by field. A wider load of fields that were just written would wait for every earlier
/// store, and the kernel's own may be going to memory.
void swap_groups(Group& a, Group& b) {
  if (&a == &b) return;
  const auto swap = [&]<typename T>(T Group::* field) {
    const T first = static_cast<volatile T&>(a.*field), second = static_cast<volatile T&>(b.*field);
    a.*field = second;
    b.*field = first;
  };
  swap(&Group::mask), swap(&Group::scalars), swap(&Group::entry), swap(&Group::status);
  swap(&Group::barrier), swap(&Group::expected_threads);
}

/// By swapping, so that every group's slot keeps an array for its scalars.
void remove_group(Gang& gang, Group& group) { swap_groups(group, gang.groups[--gang.group_count]); }

uint64_t lanes_with(Gang& gang, Status status) {
  uint64_t lanes = 0;
  for (const Group& group : groups_of(gang)) lanes |= group.status == status ? group.mask : 0;
  return lanes;
}

void start(Gang& gang, uint64_t lanes) {
  gang.live = gang.groups[0].mask = lanes;
  gang.groups[0].entry = 0;
  gang.groups[0].status = Status::ready;
  gang.group_count = 1;
  gang.tail_mask = 0;
}

/// Records what generated code returned. False if the launch has stopped.
bool settle(Gang& gang, int32_t result) {
  Group& group = gang.groups[0];
  if (result >= 0) {
    group.entry = result >> 2;
    group.status = static_cast<Status>(result & 3);
  } else if (result == exited) {
    gang.live &= ~group.mask;
    remove_group(gang, group);
  }
  return result != stopped;
}

bool make_ready(Gang& gang, Status status) {
  bool any = false;
  for (Group& group : groups_of(gang)) {
    if (group.status != status) continue;
    group.status = Status::ready;
    any = true;
  }
  return any;
}

}  // namespace

bool Worker::can_merge(const Group& group, int32_t entry, const uint64_t* scalars) const {
  return group.entry == entry && group.status == Status::ready &&
         std::ranges::all_of(plan().stops[entry].scalars,
                             [&](int word) { return group.scalars[word] == scalars[word]; });
}

Group& Worker::split_group(Gang& gang, const Group& from, int32_t entry, uint64_t mask) const {
  Group& group = gang.groups[gang.group_count++];
  group.mask = mask;
  group.entry = entry;
  group.status = Status::ready;
  for (const int word : plan().stops[entry].scalars) group.scalars[word] = from.scalars[word];
  return group;
}

void Worker::park_lanes(WorkerState* state, Gang* gang, int32_t entry, uint64_t mask) noexcept {
  const auto& worker = static_cast<Worker&>(*state);
  const Group& running = gang->groups[0];
  for (Group& group : groups_of(*gang).subspan(1)) {
    if (worker.can_merge(group, entry, running.scalars)) return void(group.mask |= mask);
  }
  worker.split_group(*gang, running, entry, mask);
  gang->earliest_ready = std::min(gang->earliest_ready, entry);
}

bool Worker::choose_group(Gang& gang) {
  const auto earliness = [](const Group& group) {
    return group.status == Status::ready ? group.entry : INT_MAX;
  };
  if (lanes_with(gang, Status::ready) == 0 && !release_warp_syncs(gang)) return false;
  Group& chosen = gang.groups[0];
  swap_groups(chosen, *std::ranges::min_element(groups_of(gang), {}, earliness));
  gang.earliest_ready = INT_MAX;
  for (int i = gang.group_count - 1; i > 0; --i) {
    Group& other = gang.groups[i];
    if (can_merge(other, chosen.entry, chosen.scalars)) {
      chosen.mask |= other.mask;
      remove_group(gang, other);
    } else {
      gang.earliest_ready = std::min(gang.earliest_ready, earliness(other));
    }
  }
  return true;
}

// Only when no group is ready, so that all who were released before have read what they were shown.
bool Worker::release_warp_syncs(Gang& gang) {
  uint64_t released = 0;
  for (uint64_t waiting = lanes_with(gang, Status::at_warp_sync); waiting != 0;) {
    const int first = std::countr_zero(waiting), warp_start = first / warp_size * warp_size;
    uint64_t alike = 0;
    each_lane(waiting & low_bits(warp_size) << warp_start, [&](int lane) {
      alike |= uint64_t{gang.members[lane] == gang.members[first]} << lane;
    });
    if ((uint64_t{gang.members[first]} << warp_start & gang.live & ~alike) == 0) released |= alike;
    waiting &= ~alike;
  }
  if (released == 0) return false;
  std::memcpy(gang.exchanged, gang.published, sizeof gang.published);
  for (Group& group : groups_of(gang)) {
    if ((group.mask & ~released) == 0) {
      group.status = Status::ready;
    } else if ((group.mask & released) != 0) {
      split_group(gang, group, group.entry, group.mask & released);
      group.mask &= ~released;
    }
  }
  return true;
}

[[gnu::always_inline]] inline bool Worker::advance(Gang& gang) {
  Specialisation& kernel = launch_->kernel;
  const uint64_t every_lane = low_bits(kernel.plan.geometry.lanes);
  Group& group = gang.groups[0];
  while (gang.group_count > 0) {
    if (gang.group_count == 1 && group.status != Status::at_warp_sync) {
      if (group.status != Status::ready) break;
      gang.earliest_ready = INT_MAX;
    } else if (!choose_group(gang)) {
      break;
    }
    const Plan::Stop& entry = kernel.plan.stops[group.entry];
    int32_t result = kernel.function(entry.chunk, group.mask == every_lane && entry.is_full_entry)(
        this, &gang, group.entry);
    if (result == restarted) result = kernel.function(0, false)(this, &gang, 0);
    if (!settle(gang, result)) return false;
  }
  return true;
}

bool Worker::wake_groups() {
  bool any_yielded = false, all_at_barrier = true;
  for (Gang& gang : block_gangs_) {
    if (gang.group_count == 1 && gang.groups[0].status == Status::at_barrier) continue;
    all_at_barrier &= lanes_with(gang, Status::at_barrier) == gang.live;
    any_yielded |= make_ready(gang, Status::yielded);
  }
  if (!plan().plain_barriers) return release_named_barriers() || any_yielded;
  if (!all_at_barrier) return any_yielded;
  if (checker_) checker_->pass_barrier(block_gangs_, 0, true);
  for (Gang& gang : block_gangs_) make_ready(gang, Status::at_barrier);
  return true;
}

// Here a gang is a warp. It arrives, as 32 threads, once all its live lanes are at one barrier.
bool Worker::release_named_barriers() {
  const auto live_threads =
      warp_size * static_cast<uint32_t>(std::ranges::count_if(
                      block_gangs_, [](const Gang& gang) { return gang.live != 0; }));
  bool released = false;
  for (Gang& gang : block_gangs_) {
    const Group& first = gang.groups[0];
    const auto is_with_first = [&](const Group& group) {
      return group.status == Status::at_barrier && group.barrier == first.barrier;
    };
    if (gang.live == 0 || !std::ranges::all_of(groups_of(gang), is_with_first)) continue;
    const Op& op = *plan().stops[first.entry].wait;
    if (first.barrier >= barriers_.size())
      raise(gang, op,
            {std::countr_zero(first.mask), text("there is no barrier {}", first.barrier)});
    Barrier& barrier = barriers_[first.barrier];
    const uint64_t bit = uint64_t{1} << gang.index;
    if (!(barrier.waiting_gangs & bit)) barrier.arrived += warp_size;
    const bool is_for_all =
        first.expected_threads == 0 || first.expected_threads == warp_size * block_gangs_.size();
    const bool is_complete =
        barrier.arrived >= (is_for_all ? live_threads : first.expected_threads);
    if (op.has("arrive")) {
      released |= make_ready(gang, Status::at_barrier);
    } else {
      barrier.waiting_gangs |= bit;
    }
    if (!is_complete) continue;
    if (checker_)
      checker_->pass_barrier(block_gangs_, barrier.waiting_gangs, first.expected_threads == 0);
    finish_barrier(std::exchange(barrier, {}).waiting_gangs, op);
    released = true;
  }
  return released;
}

void Worker::finish_barrier(uint64_t waiting_gangs, const Op& op) {
  uint32_t threads = 0, votes = 0;
  each_lane(op.has("red") ? waiting_gangs : 0, [&](int warp) {
    const auto* published =
        reinterpret_cast<const uint32_t*>(gangs_[warp].published[Graph::exchange32]);
    threads += std::popcount(gangs_[warp].live);
    each_lane(gangs_[warp].live, [&](int lane) { votes += published[lane]; });
  });
  each_lane(waiting_gangs, [&](int warp) {
    std::fill_n(reinterpret_cast<uint32_t*>(gangs_[warp].exchanged[Graph::exchange32]), warp_size,
                op.has("and") ? votes == threads : votes);
    make_ready(gangs_[warp], Status::at_barrier);
  });
}

void Worker::report_deadlock() const {
  // A warp_sync is the likelier cause, since it holds up barriers too.
  for (const Status status : {Status::at_warp_sync, Status::at_barrier}) {
    for (Gang& gang : block_gangs_) {
      const auto groups = groups_of(gang);
      const auto stuck = std::ranges::find(groups, status, &Group::status);
      if (stuck == groups.end()) continue;
      raise(
          gang, *plan().stops[stuck->entry].wait,
          {std::countr_zero(stuck->mask),
           status == Status::at_barrier ? "it waits at a barrier that can never complete"
                                        : "it waits for lanes of its warp that can never arrive"});
    }
  }
  fail(GPULIB_ERROR_INTERNAL, "no thread can run");
}

bool Worker::run_gangs_in_turn(const Part& part) {
  const Specialisation& kernel = launch_->kernel;
  const int lanes = kernel.plan.geometry.lanes;
  const bool is_cut = part.threads < kernel.plan.geometry.block[0];
  const int end = is_cut ? std::min(static_cast<int>(ceil_div(part.threads, lanes)), part.end_gang)
                         : part.end_gang;
  whole_gangs = std::min(is_cut ? static_cast<int>(part.threads / lanes) : kernel.whole_gangs, end);
  Gang& gang = gangs_[0];
  for (gang.index = part.first_gang; gang.index < end; ++gang.index) {
    start(gang, is_cut && gang.index == whole_gangs
                    ? low_bits(static_cast<int>(part.threads % lanes))
                    : kernel.gang_lanes[gang.index]);
    if (!advance(gang)) return false;
    if (gang.live != 0) report_deadlock();
  }
  return stop->load(std::memory_order_relaxed) == Launch::running;
}

bool Worker::run_gangs_together() {
  Specialisation& kernel = launch_->kernel;
  for (Gang& gang : block_gangs_) start(gang, kernel.gang_lanes[gang.index]);
  const bool plain_barriers = kernel.plan.plain_barriers;
  if (!plain_barriers) barriers_ = {};
  const uint64_t every_lane = low_bits(kernel.plan.geometry.lanes);
  const Group& first = block_gangs_[0].groups[0];
  const auto is_in_step = [&](const Gang& gang) {
    const Group& group = gang.groups[0];
    return gang.group_count == 1 && group.mask == every_lane && group.entry == first.entry &&
           group.status == Status::at_barrier;
  };
  bool in_step = plain_barriers && kernel.whole_gangs == kernel.plan.geometry.gangs;
  while (stop->load(std::memory_order_relaxed) == Launch::running) {
    if (in_step && !checker_) {
      gang_in_step = block_gangs_.data();
      const int32_t result = kernel.function(kernel.plan.stops[first.entry].chunk, true)(
          this, gang_in_step, first.entry);
      if (!settle(*std::exchange(gang_in_step, nullptr), result)) return false;
    }
    uint64_t live = 0;
    for (Gang& gang : block_gangs_) {
      if (!advance(gang)) return false;
      live |= gang.live;
    }
    if (live == 0) return true;
    in_step = plain_barriers && std::ranges::all_of(block_gangs_, is_in_step);
    if (!wake_groups()) report_deadlock();
  }
  return false;
}

bool Worker::run_block(const Part& part) try {
  if (checker_) checker_->begin_block();
  const bool finished =
      plan().gangs_are_independent ? run_gangs_in_turn(part) : run_gangs_together();
  if (checker_ && finished) checker_->end_block();
  return finished;
} catch (...) {
  record_failure();
  return false;
}

}  // namespace gpulib::cpu::simt
