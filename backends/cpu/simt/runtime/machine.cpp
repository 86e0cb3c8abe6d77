#include <algorithm>
#include <cstdio>

#include "backends/cpu/parallel.hpp"
#include "backends/cpu/simt/module.hpp"
#include "backends/cpu/simt/runtime/worker.hpp"
#include "core/base/numbers.hpp"

namespace gpulib::cpu::simt {
namespace {

constexpr size_t parameter_room = 65536;
// Below this many ops in all, waking other threads costs more than they would save.
constexpr double min_parallel_ops = 100'000;
// Workers take shares of what is left, so that they end together however uneven the blocks are.
constexpr int64_t shares_per_worker = 8;

bool has_op(const Plan& plan, Opcode opcode) {
  return std::ranges::any_of(plan.sites, [&](const Op* op) { return op->opcode == opcode; });
}

/// The grid, in blocks of the shape that the plan has chosen.
struct Grid {
  Grid(const Plan& plan, const gpulib_launch& shape)
      : line_threads(shape.grid[0] * shape.block[0]) {
    for (int axis = 0; axis < 3; ++axis)
      extents[axis] = ceil_div(shape.grid[axis] * shape.block[axis], plan.geometry.block[axis]);
  }
  int64_t line_threads;
  std::array<int64_t, 3> extents{};
};

/// A few long blocks would not share out evenly, so each is cut into this many parts.
int parts_per_block(const Plan& plan, int64_t blocks, int threads) {
  if (!plan.gangs_are_separable || !plan.has_loops || blocks == 1 || threads == 1) return 1;
  return static_cast<int>(
      std::min<int64_t>(ceil_div(threads * shares_per_worker, blocks), plan.geometry.gangs));
}

/// Runs parts `first` to `end` of the grid, in order. False if the launch has stopped.
bool run_parts(Worker& worker, const Grid& grid, int parts, int64_t first, int64_t end) {
  const Geometry& geometry = worker.plan().geometry;
  const int64_t width = grid.extents[0], height = grid.extents[1], block = first / parts;
  int64_t x = block % width, y = block / width % height, z = block / width / height;
  const auto gang_at = [&](int64_t part) {
    return part <= 0       ? 0
           : part >= parts ? geometry.gangs
                           : static_cast<int>(part * geometry.gangs / parts);
  };
  for (int64_t start = block * parts; start < end; start += parts) {
    worker.block[0] = x;
    worker.block[1] = y;
    worker.block[2] = z;
    if (!worker.run_block({gang_at(first - start), gang_at(end - start),
                           grid.line_threads - x * geometry.block[0]}))
      return false;
    if (++x < width) continue;
    x = 0;
    y = (y + 1) % height;
    z += y == 0;
  }
  return true;
}

}  // namespace

Machine::Machine(Heap& heap) : heap_(heap), parameters_(parameter_room) {}
Machine::~Machine() = default;

void Machine::cancel() noexcept {
  int32_t expected = Launch::running;
  stop_.compare_exchange_strong(expected, Launch::cancelled);
}

void Machine::run(Specialisation& kernel, const gpulib_launch& shape, std::byte* module_data) {
  const Plan& plan = kernel.plan;
  if (has_op(plan, Opcode::malloc)) kernel_heap_.prepare(heap_);
  const Grid grid(plan, shape);
  const int64_t blocks = grid.extents[0] * grid.extents[1] * grid.extents[2];
  const double ops = static_cast<double>(blocks) * plan.geometry.gangs * plan.geometry.lanes *
                     static_cast<double>(kernel.op_count);
  const int available = thread_count();
  const int parts = parts_per_block(plan, blocks, available);
  const int64_t units = blocks * parts;
  const auto threads = static_cast<int>(
      plan.has_loops || ops >= min_parallel_ops ? std::min<int64_t>(units, available) : 1);
  while (std::ssize(workers_) < threads) workers_.push_back(std::make_unique<Worker>());
  kernel.windows.resize(workers_.size());

  const Address parameters = address_of(parameters_.data());
  stop_ = Launch::running;
  Launch launch{
      kernel,      shape, heap_,  kernel_heap_, {parameters, parameters + parameters_.size()},
      module_data, stop_, nullptr};
  std::atomic<int64_t> next = 0;
  const auto work = [&](int thread, int team) {
    Worker& worker = *workers_[thread];
    worker.begin(launch, thread, available);
    // Blocks start in order, so one that waits for an earlier one always makes progress.
    for (int64_t first = next; first < units;) {
      const int64_t share =
          team == 1    ? units
          : plan.polls ? 1
                       : std::max<int64_t>((units - first) / (team * shares_per_worker), 1);
      if (!next.compare_exchange_weak(first, first + share)) continue;
      if (!run_parts(worker, grid, parts, first, first + share)) return;
      first = next;
    }
  };
  parallel(threads, std::ref(work));

  if (has_op(plan, Opcode::vprintf)) std::fflush(stdout);
  if (launch.failure) std::rethrow_exception(launch.failure);
  if (stop_ == Launch::cancelled) fail(GPULIB_ERROR_CANCELLED, "the launch was cancelled");
}

}  // namespace gpulib::cpu::simt
