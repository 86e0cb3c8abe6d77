// Setting a worker up, and the calls that generated code makes into it.
#include "backends/cpu/simt/runtime/worker.hpp"

#include "backends/cpu/parallel.hpp"
#include "core/base/diagnostics.hpp"
#include "core/base/numbers.hpp"

namespace gpulib::cpu::simt {

Specialisation::Specialisation(Graph graph, const Extents& block, bool wide_grid, const Hash& key)
    : plan(std::move(graph), block, wide_grid),
      gang_lanes(plan.geometry.gangs),
      key_(key),
      functions_(2 * plan.chunk_starts.size()) {
  for (const Op* op : plan.sites) services.push_back(find_service(*op));
  for (const Block& each : plan.graph.blocks) op_count += each.ops.size();
  const Geometry& geometry = plan.geometry;
  for (int number = 0; number < geometry.pitch * geometry.block[1] * geometry.block[2]; ++number) {
    if (number % geometry.pitch < geometry.block[0])
      gang_lanes[number / geometry.lanes] |= uint64_t{1} << number % geometry.lanes;
  }
  while (whole_gangs < geometry.gangs && gang_lanes[whole_gangs] == low_bits(geometry.lanes))
    ++whole_gangs;
}

ChunkFunction* Specialisation::compile(int chunk, bool full) {
  const std::scoped_lock lock(mutex_);
  std::atomic<ChunkFunction*>& function = functions_[2 * chunk + full];
  if (!function) {
    code_.push_back(std::make_unique<Code>(Hash(key_).add(chunk).add(full), [&](Builder& builder) {
      trace("compiling part {} of {} of a kernel, for {} gangs of {} lanes", chunk + 1,
            plan.chunk_starts.size() - 1, full ? "whole" : "partial", plan.geometry.lanes);
      emit_chunk(builder, plan, chunk, full);
    }));
    function = code_.back()->entry<ChunkFunction>();
  }
  return function;
}

Worker::Worker()
    : WorkerState(), shared_pages_(shared_room + shared_slack + 2 * int64_t{shared_padding}) {
  shared = shared_pages_.data() + shared_padding;
  park = park_lanes;
  serve = serve_op;
  empty_log = check_log;
  if (checking()) checker_ = std::make_unique<Checker>(*this);
}

void Worker::begin(Launch& launch, int worker_index, int worker_count) {
  launch_ = &launch;
  gang_in_step = nullptr;
  const Plan& kernel = plan();
  index = worker_index;
  workers = worker_count;
  std::ranges::copy(launch.shape.grid, grid);
  threads = uint64_t{grid[0]} * grid[1] * grid[2] * launch.shape.block[0] * launch.shape.block[1] *
            launch.shape.block[2];
  // The ends of short lines are written in part, which is slow beside stores that bypass the
  // caches.
  constexpr int64_t min_streamed_threads = 1024;
  cached_bytes =
      grid[0] * launch.shape.block[0] < min_streamed_threads ? UINT64_MAX : max_cached_output();
  dynamic_shared_bytes = launch.shape.shared_bytes;
  shared_bytes = kernel.graph.uses_dynamic_shared
                     ? kernel.graph.dynamic_shared_start + dynamic_shared_bytes
                     : kernel.graph.static_shared_bytes;
  parameters = pointer_to(launch.parameters.begin);
  module_data = launch.module_data;
  stop = &launch.stop;
  if (checker_) checker_->begin_launch();

  Specialisation::Windows& known = launch.kernel.windows[worker_index];
  if (std::exchange(known.heap_version, launch.heap.version()) != launch.heap.version())
    known.by_site.assign(kernel.sites.size(), {});
  windows = known.by_site.data();

  const int lanes = kernel.geometry.lanes,
            gang_count = kernel.gangs_are_independent ? 1 : kernel.geometry.gangs;
  const int64_t local_bytes = round_up(kernel.graph.local_bytes, 4) * lanes,
                scalar_bytes = int64_t{8} * kernel.scalar_words;
  // An odd number of cache lines keeps the gangs' registers in different sets.
  const int64_t gang_bytes =
      round_up(kernel.vector_bytes + local_bytes + scalar_bytes * lanes, 128) + 64;
  if (!state_pages_ || std::cmp_less(state_pages_->size(), gang_bytes * gang_count))
    state_pages_ = std::make_unique<Pages>(gang_bytes * gang_count);
  if (std::ssize(gangs_) < gang_count) gangs_.resize(gang_count);
  block_gangs_ = std::span(gangs_).first(gang_count);
  for (int i = 0; i < gang_count; ++i) {
    Gang& gang = gangs_[i];
    gang.index = i;
    gang.vectors = state_pages_->data() + i * gang_bytes;
    gang.local = gang.vectors + kernel.vector_bytes;
    for (int group = 0; group < lanes; ++group)
      gang.groups[group].scalars =
          reinterpret_cast<uint64_t*>(gang.local + local_bytes + group * scalar_bytes);
  }
}

void Worker::expand_addresses(const Op& op) {
  const Shape& shape = plan().shape(op.inputs[0].reg);
  const Geometry& geometry = plan().geometry;
  const auto extend = [&](uint32_t narrow) {
    return shape.is_signed ? uint64_t(int64_t{static_cast<int32_t>(narrow)}) : narrow;
  };
  for (int lane = 0; lane < geometry.lanes; ++lane) {
    const int row = shape.form == Shape::Form::uniform ? 0 : lane / geometry.row_lanes;
    const uint64_t step = shape.step_to(lane % geometry.row_lanes);
    const uint64_t address =
        row_bases[row] +
        (shape.form == Shape::Form::widened
             ? shape.scale * (extend(row_indices[row] + step) - extend(row_indices[row]))
             : step);
    if (address_bits(op) == 32) {
      input<uint32_t>(0)[lane] = address;
    } else {
      input<uint64_t>(0)[lane] = address;
    }
  }
}

int32_t Worker::serve_op(WorkerState* state, Gang* gang, int32_t site, int32_t by_rows,
                         uint64_t mask) noexcept {
  auto& worker = static_cast<Worker&>(*state);
  const Op& op = *worker.plan().sites[site];
  try {
    try {
      if (by_rows) worker.expand_addresses(op);
      const Request request{worker, *gang, op, mask};
      if (worker.checker_) check_alignment(request);
      worker.launch_->kernel.services[site](request);
      return 1;
    } catch (const Fault& fault) {
      worker.raise(*gang, op, fault);
    }
  } catch (...) {
    worker.record_failure();
    return 0;
  }
}

int32_t Worker::check_log(WorkerState* state) noexcept try {
  static_cast<Worker&>(*state).checker_->empty_log();
  return 1;
} catch (...) {
  static_cast<Worker&>(*state).record_failure();
  return 0;
}

std::pair<std::array<int64_t, 3>, Extents> Worker::place_of(int number) const {
  const Geometry& geometry = plan().geometry;
  Extents thread = geometry.thread(number);
  std::array<int64_t, 3> launched{};
  for (int axis = 0; axis < 3; ++axis) {
    const int64_t place = int64_t{block[axis]} * geometry.block[axis] + thread[axis];
    launched[axis] = place / plan().launched_block[axis];
    thread[axis] = static_cast<int>(place % plan().launched_block[axis]);
  }
  return {launched, thread};
}

void Worker::raise(int thread, const Op& op, std::string_view what) const {
  fail(GPULIB_ERROR_KERNEL, "block ({}), thread ({}): {} ({}, '{}')", join(place_of(thread).first),
       name_thread(thread), what, op.source->place(), op.source->spelling());
}

void Worker::raise(const Gang& gang, const Op& op, const Fault& fault) const {
  // A fault that is still in the log came first, and may be the cause of this one.
  if (checker_) checker_->empty_log();
  raise(gang.index * plan().geometry.lanes + fault.lane, op, fault.what);
}

void Worker::record_failure() noexcept {
  int32_t expected = Launch::running;
  if (launch_->stop.compare_exchange_strong(expected, Launch::faulted))
    launch_->failure = std::current_exception();
}

}  // namespace gpulib::cpu::simt
