// Compiles a run's patches and shares them among threads.
#include <algorithm>
#include <atomic>
#include <boost/container/static_vector.hpp>
#include <climits>

#include "backends/cpu/array/accumulators.hpp"
#include "backends/cpu/array/operations.hpp"
#include "backends/cpu/array/tiling.hpp"
#include "backends/cpu/parallel.hpp"
#include "core/base/diagnostics.hpp"
#include "core/device/iteration.hpp"

namespace gpulib::cpu {
namespace {

constexpr size_t max_reductions = 4;
// After this many points for each thread, a program is likely to run often enough to repay wide
// code.
constexpr int64_t points_to_widen = 1 << 23;
constexpr int64_t widest_vector = 64, long_row = 512;

template <typename T>
using Small = boost::container::small_vector<T, 8>;

int bound_on_short_row(int64_t columns) {
  return columns <= 8 ? 8 : columns <= 16 ? 16 : columns <= 32 ? 32 : INT_MAX;
}

class ProgramRunner {
 public:
  ProgramRunner(Heap& heap, const gpulib_program_run& run)
      : run_(run),
        program_(*run.program),
        tiling_(run),
        operands_(run.operands, run.operands + program_.operand_count),
        variant_{bound_on_short_row(tiling_.columns),
                 tiling_.totals(),
                 tiling_.rows_at_once,
                 tiling_.is_final(),
                 may_widen() ? Tier::draft : Tier::only,
                 {}} {
    for (int i = 0; i < program_.operand_count; ++i)
      sizes_.push_back(operands_[i].address == 0 ? 1 : size_of(program_.operand_types[i]));
    for (const gpulib_output& output : outputs_of(program_)) {
      if (variant_.is_final) break;
      operands_[output.operand] =
          accumulators_.emplace_back(heap, run, output, tiling_.splits).operand();
      sizes_[output.operand] = size_of(accumulator_type(program_, output));
    }
    for (int i = 0; i < program_.operand_count; ++i) add_operand(i);
  }

  void run(CodeCache& cache) {
    PatchFunction* function = find_code(cache).entry<PatchFunction>();
    const gpulib_program_run tiled = tiling_.tiled();
    const Subspace kept(tiled, ~run_.reduced), reduced(tiled, run_.reduced);
    const int64_t splits = tiling_.splits;
    const auto run_task = [&](int64_t task) {
      const int64_t split = task / kept.size(), first = reduced.size() * split / splits;
      for (int64_t turn = first; turn < reduced.size() * (split + 1) / splits; ++turn)
        run_patch(function, task % kept.size(), turn, split, turn == first);
    };
    if (tiling_.is_parallel()) {
      // What a thread touched last is still in its caches, so large runs take turns to go
      // backwards.
      static std::atomic<unsigned> large_runs;
      parallel_tasks(kept.size() * splits,
                     {.backwards = large_runs++ % 2 == 1, .helps = !tiling_.is_brief()},
                     std::ref(run_task));
    } else {
      for (int64_t task = 0; task < kept.size() * splits; ++task) run_task(task);
    }
    for (const Accumulators& totals : accumulators_) totals.finish();
  }

 private:
  /// A reduction keeps its lanes, on which its last bits depend.
  bool may_widen() const {
    return !is_reduction(program_) && is_long(program_) &&
           (tiling_.columns % widest_vector == 0 || tiling_.columns >= long_row);
  }

  Code& find_code(CodeCache& cache) {
    const std::array<int, 5> form = {variant_.max_columns, static_cast<int>(variant_.totals),
                                     variant_.rows_at_once, variant_.is_final,
                                     variant_.tier == Tier::draft};
    Hash key = Hash{program_.key[0], program_.key[1]}.add_items(form).add_items(variant_.steps);
    CompiledPatches& known = cache.get(key, [] { return CompiledPatches(); });
    if (variant_.tier == Tier::draft) known.points_run += tiling_.points();
    const bool is_wide = known.points_run >= points_to_widen * thread_count();
    if (is_wide) variant_.tier = Tier::wide;
    std::unique_ptr<Code>& code = is_wide ? known.wide : known.narrow;
    if (!code) {
      code = std::make_unique<Code>(key.add(is_wide), [&](Builder& builder) {
        if (is_wide) trace("compiling a much used program for wider vectors");
        emit_patch(builder, program_, variant_);
      });
    }
    return *code;
  }

  void add_operand(int index) {
    const gpulib_operand& operand = operands_[index];
    const Role role = role_of(program_, index);
    PatchOperand place{static_cast<int64_t>(operand.address) + operand.offset * sizes_[index],
                       tiling_.row < 0 ? 0 : operand.strides[tiling_.row],
                       operand.strides[tiling_.column], 0};
    if (role == Role::reduced && variant_.totals == Totals::by_row)
      std::swap(place.row_stride, place.column_stride);
    place.bytes_ahead =
        (tiling_.rows_ahead * place.row_stride + tiling_.columns_ahead * place.column_stride) *
        sizes_[index];
    first_patch_.push_back(place);
    variant_.steps.push_back(choose_step(index, role, place));
  }

  bool outgrows_caches() const {
    int64_t bytes = 0;
    for (int i = 0; i < program_.operand_count; ++i)
      bytes += std::min(tiling_.points(), operands_[i].length) * sizes_[i];
    return bytes >= 2 * max_cached_output();
  }

  /// On Intel's processors the second cache can wait for more lines at once than the first, which
  /// limits a pass that only reads.
  bool gains_by_distance() const {
    constexpr int64_t min_points = 1 << 26;
    return (variant_.totals == Totals::one || variant_.totals == Totals::by_row) &&
           tiling_.points() >= min_points && __builtin_cpu_is("intel");
  }

  /// Whether an output reaches the start of a cache line wherever the first streamed one does.
  bool is_aligned_with_streams(int index) const {
    const auto first = std::ranges::find(variant_.steps, Step::streaming) - variant_.steps.begin();
    if (first == index) return true;
    const int64_t* strides = operands_[first].strides;
    return sizes_[first] == sizes_[index] &&
           (first_patch_[first].start - first_patch_[index].start) % widest_vector == 0 &&
           std::equal(strides, strides + run_.rank, operands_[index].strides);
  }

  Step choose_step(int index, Role role, const PatchOperand& place) const {
    const int64_t stride = place.column_stride;
    if (stride != 1) {
      const bool has_step =
          stride == 0 || (stride >= -1 && stride <= max_shuffled_stride && role == Role::loaded);
      return has_step ? static_cast<Step>(stride) : Step::general;
    }
    if (role == Role::loaded && tiling_.row >= 0 && place.row_stride == 0) return Step::repeated;
    if (role == Role::loaded && gains_by_distance()) return Step::distant;
    if (role != Role::stored || !outgrows_caches()) return Step::unit;
    // Streaming starts each row with part of a vector.
    if (tiling_.columns < (is_long(program_) ? long_row : widest_vector)) return Step::unit;
    const Address address = operands_[index].address;
    const bool also_read = std::ranges::count(operands_, address, &gpulib_operand::address) > 1;
    return also_read || address % sizes_[index] != 0 || !is_aligned_with_streams(index)
               ? Step::unit
               : Step::streaming;
  }

  void run_patch(PatchFunction* function, int64_t kept_tile, int64_t reduced_tile, int64_t split,
                 bool starts_split) const {
    Small<PatchOperand> patch = first_patch_;
    int64_t rows = 1, columns = 1;
    for (int d = run_.rank - 1; d >= 0; --d) {
      int64_t& rest = run_.reduced >> d & 1 ? reduced_tile : kept_tile;
      const int64_t size = d == tiling_.column ? tiling_.columns
                           : d == tiling_.row  ? tiling_.rows
                                               : 1;
      const int64_t corner = rest % tiling_.tiles[d] * size;
      rest /= tiling_.tiles[d];
      if (d == tiling_.row) rows = std::min(size, run_.extents[d] - corner);
      if (d == tiling_.column) columns = std::min(size, run_.extents[d] - corner);
      for (size_t i = 0; i < patch.size(); ++i)
        patch[i].start += corner * operands_[i].strides[d] * sizes_[i];
    }
    for (size_t i = 0; i < accumulators_.size(); ++i) {
      const int output = program_.outputs[i].operand;
      patch[output].start += split * accumulators_[i].split_stride() * sizes_[output];
      if (starts_split)
        accumulators_[i].start(patch[output], rows,
                               variant_.totals == Totals::by_row ? rows : columns);
    }
    function(patch.data(), run_.scalars, rows, columns, tiling_.group);
  }

  const gpulib_program_run& run_;
  const gpulib_program& program_;
  const Tiling tiling_;
  Small<gpulib_operand> operands_;
  Small<int64_t> sizes_;
  Small<PatchOperand> first_patch_;
  PatchVariant variant_;
  boost::container::static_vector<Accumulators, max_reductions> accumulators_;
};

}  // namespace

void run_program(Heap& heap, CodeCache& cache, const gpulib_program_run& run) {
  ProgramRunner(heap, run).run(cache);
}

}  // namespace gpulib::cpu
