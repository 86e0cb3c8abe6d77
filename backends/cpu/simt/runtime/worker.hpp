#pragma once

#include <bit>
#include <mutex>

#include "backends/cpu/simt/runtime/checker.hpp"
#include "backends/cpu/simt/runtime/kernel_heap.hpp"
#include "backends/cpu/simt/state.hpp"

namespace gpulib::cpu::simt {

class Worker;

/// The lanes of a gang that an op is being done for.
struct Request {
  Worker& worker;
  Gang& gang;
  const Op& op;
  uint64_t mask;
};

/// Does an op in C++, or throws a Fault.
using Service = void (*)(const Request&);
Service find_service(const Op& op);

struct Fault {
  int lane;
  std::string what;
};

/// A kernel prepared for one block shape.
class Specialisation {
 public:
  Specialisation(Graph graph, const Extents& block, bool wide_grid, const Hash& key);

  /// Compiles the chunk if this is its first use. Thread-safe.
  ChunkFunction* function(int chunk, bool full) {
    ChunkFunction* compiled = functions_[2 * chunk + full].load(std::memory_order_acquire);
    return compiled ? compiled : compile(chunk, full);
  }

  /// The allocations that each site used last, on one worker.
  struct Windows {
    uint64_t heap_version = 0;
    std::vector<Window> by_site;
  };

  const Plan plan;
  std::vector<Service> services;
  std::vector<uint64_t> gang_lanes;  ///< the lanes of each gang that are threads
  int whole_gangs = 0;               ///< before the first that is not
  std::vector<Windows> windows;
  size_t op_count = 0;

 private:
  ChunkFunction* compile(int chunk, bool full);

  Hash key_;
  std::mutex mutex_;
  std::vector<std::atomic<ChunkFunction*>> functions_;
  std::vector<std::unique_ptr<Code>> code_;
};

/// What all the workers of a launch share.
struct Launch {
  enum Stop : int32_t { running, faulted, cancelled };

  Specialisation& kernel;
  const gpulib_launch& shape;
  const Heap& heap;
  KernelHeap& kernel_heap;
  Range parameters;
  std::byte* module_data;
  std::atomic<int32_t>& stop;
  std::exception_ptr failure;  ///< set by whoever set `stop` to faulted
};

/// Runs blocks, one after another, on one thread. All of a block's state lives here, not on the
/// stack.
class Worker : public WorkerState {
 public:
  Worker();

  void begin(Launch& launch, int worker_index, int worker_count);
  /// Which of a block's gangs to run. Unless they are separable, that is all.
  struct Part {
    int first_gang, end_gang;
    int64_t threads;  ///< a reshaped block may have only its first so many
  };
  /// False if the launch has stopped.
  bool run_block(const Part& part);

  Launch& launch() const { return *launch_; }
  const Plan& plan() const { return launch_->kernel.plan; }

  /// Threads have the numbers of Geometry. The name is like "3, 0, 0".
  std::string name_thread(int number) const { return join(place_of(number).second); }
  [[noreturn]] void raise(int thread, const Op& op, std::string_view what) const;

  template <typename T>
  T* input(size_t slot) {
    return reinterpret_cast<T*>(inputs[slot]);
  }
  template <typename T>
  T* result(size_t slot) {
    return reinterpret_cast<T*>(results[slot]);
  }

 private:
  static int32_t serve_op(WorkerState* state, Gang* gang, int32_t site, int32_t by_rows,
                          uint64_t mask) noexcept;
  static void park_lanes(WorkerState* state, Gang* gang, int32_t entry, uint64_t mask) noexcept;
  static int32_t check_log(WorkerState* state) noexcept;
  void expand_addresses(const Op& op);
  /// The block and the thread, as they were launched.
  std::pair<std::array<int64_t, 3>, Extents> place_of(int thread) const;
  /// Stops the launch with the exception in hand, unless it has stopped already.
  void record_failure() noexcept;
  [[noreturn]] void raise(const Gang& gang, const Op& op, const Fault& fault) const;

  /// Runs the gang's groups until none can go on. False if the launch has stopped.
  bool advance(Gang& gang);
  bool run_gangs_in_turn(const Part& part);
  bool run_gangs_together();
  bool choose_group(Gang& gang);
  bool can_merge(const Group& group, int32_t entry, const uint64_t* scalars) const;
  bool release_warp_syncs(Gang& gang);
  Group& split_group(Gang& gang, const Group& from, int32_t entry, uint64_t mask) const;
  /// Readies the groups that can go on now that every gang has stopped; false if there are none.
  bool wake_groups();
  bool release_named_barriers();
  void finish_barrier(uint64_t waiting_gangs, const Op& op);
  [[noreturn]] void report_deadlock() const;

  Launch* launch_ = nullptr;
  Pages shared_pages_;
  std::unique_ptr<Checker> checker_;  ///< null unless GPULIB_CHECK is on
  std::unique_ptr<Pages> state_pages_;
  std::vector<Gang> gangs_;
  std::span<Gang> block_gangs_;
  /// For each named barrier: threads that have arrived, and which gangs among those wait.
  struct Barrier {
    uint32_t arrived;
    uint64_t waiting_gangs;
  };
  std::array<Barrier, 16> barriers_{};
};

template <typename Visit>
void each_lane(uint64_t mask, Visit visit) {
  if ((mask & (mask + 1)) == 0) {
#pragma GCC unroll 4
    for (int lane = 0, end = std::bit_width(mask); lane < end; ++lane) visit(lane);
  } else {
    for (; mask != 0; mask &= mask - 1) visit(std::countr_zero(mask));
  }
}

// Memory as one lane sees it, for generic or global addresses. Bad ones throw a Fault.
void read_memory(const Request& request, int lane, Address address, void* to, size_t bytes);
/// The real place of an address that is not in local memory.
std::byte* locate(const Request& request, int lane, Address address, size_t bytes,
                  const char* action);
std::byte* locate_shared(const Request& request, int lane, uint32_t address, size_t bytes,
                         const char* action);

void check_alignment(const Request& request);
Service memory_service(const Op& op);
Service atomic_service(const Op& op);
void serve_printf(const Request& request);
void serve_assert(const Request& request);

}  // namespace gpulib::cpu::simt
