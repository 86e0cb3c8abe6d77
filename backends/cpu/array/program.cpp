// Cuts a run into patches and shares them among threads. How it is cut depends only on its shape,
// so a reduction gives the same bits on any number of threads.
#include <algorithm>
#include <atomic>
#include <boost/container/static_vector.hpp>

#include "backends/cpu/array/accumulators.hpp"
#include "backends/cpu/array/operations.hpp"
#include "backends/cpu/array/patch.hpp"
#include "backends/cpu/parallel.hpp"
#include "core/base/numbers.hpp"
#include "core/device/iteration.hpp"

namespace gpulib::cpu {
namespace {

// In units of one element of a simple program.
constexpr int64_t patch_work = 1 << 14, parallel_work = 1 << 16;
constexpr int64_t short_row = 8, transposed_columns = 64, interleaved_columns = 2048;
constexpr int64_t min_accumulated_columns = 2048, max_accumulated_columns = 1 << 14,
                  max_reduced_work = 1 << 18;
constexpr int64_t gathering_columns = 64, gathering_rows = 64;
constexpr int64_t wanted_tasks = 128, min_terms_per_split = 64;
constexpr size_t max_reductions = 4;

template <typename T>
using Small = boost::container::small_vector<T, 8>;

int64_t work_per_element(const gpulib_program& program) {
  int64_t eighths = 8;
  for (const gpulib_instruction& instruction : instructions_of(program)) {
    eighths += instruction.op == GPULIB_OP_MATH || instruction.op == GPULIB_OP_GATHER ||
                       instruction.op == GPULIB_OP_DIV
                   ? 24
                   : 1;
  }
  return eighths / 8;
}

class ProgramRunner {
 public:
  ProgramRunner(Heap& heap, const gpulib_program_run& run)
      : run_(run),
        program_(*run.program),
        operands_(run.operands, run.operands + program_.operand_count),
        tiles_(run.extents, run.extents + run.rank) {
    choose_patch();
    tiled_ = run;
    tiled_.extents = tiles_.data();
    const int64_t kept_tiles = Subspace(tiled_, ~run.reduced).size();
    splits_ =
        std::min({Subspace(tiled_, run.reduced).size(), ceil_div(choose_task_count(), kept_tiles),
                  ceil_div(Subspace(run, run.reduced).size(), min_terms_per_split)});
    for (int i = 0; i < program_.operand_count; ++i)
      sizes_.push_back(operands_[i].address == 0 ? 1 : size_of(program_.operand_types[i]));
    for (const gpulib_output& output : outputs_of(program_)) {
      if (output.kind != GPULIB_OUTPUT_REDUCE) break;
      operands_[output.operand] = accumulators_.emplace_back(heap, run, output, splits_).operand();
      sizes_[output.operand] = size_of(accumulator_type(program_, output));
    }
    for (int i = 0; i < program_.operand_count; ++i) steps_.push_back(choose_step(i));
  }

  void run(CodeCache& cache) {
    const Hash key = Hash{program_.key[0], program_.key[1]}.add_items(steps_);
    const auto compile = [&] {
      return std::make_unique<Code>(
          key, [&](Builder& builder) { emit_patch(builder, program_, steps_); });
    };
    PatchFunction* function = cache.get(key, compile)->entry<PatchFunction>();
    const Subspace kept(tiled_, ~run_.reduced), reduced(tiled_, run_.reduced);
    const auto run_task = [&](int64_t task) {
      const int64_t split = task / kept.size();
      for (int64_t turn = reduced.size() * split / splits_;
           turn < reduced.size() * (split + 1) / splits_; ++turn)
        run_patch(function, task % kept.size(), turn, split);
    };
    if (Subspace(run_, ~0U).size() * work_ >= parallel_work && !is_ordered_) {
      // What a thread touched last is still in its caches, so large runs take turns to go
      // backwards.
      static std::atomic<unsigned> large_runs;
      parallel_tasks(kept.size() * splits_, large_runs++ % 2 == 1, std::ref(run_task));
    } else {
      for (int64_t task = 0; task < kept.size() * splits_; ++task) run_task(task);
    }
    for (const Accumulators& totals : accumulators_) totals.finish();
  }

 private:
  void choose_patch() {
    column_ = run_.rank - 1;
    row_ = run_.rank - 2;
    if (row_ >= 0 && !is_ordered_ && run_.extents[column_] < short_row &&
        run_.extents[row_] > run_.extents[column_])
      std::swap(row_, column_);
    // A reduction does so little for each byte that starting patches shows in its time.
    const int64_t work = run_.reduced == 0 ? patch_work
                                           : std::clamp(Subspace(run_, ~0U).size() / wanted_tasks,
                                                        patch_work, max_reduced_work);
    int64_t elements = std::max<int64_t>(work / work_ / 64, 1) * 64;
    columns_ = std::min(run_.extents[column_], elements);
    for (int d = run_.rank - 1; d >= 0 && !is_ordered_; --d) {
      // An operand that is contiguous down the columns is read in blocks that stay in the cache.
      const bool transposed = std::ranges::any_of(operands_, [&](const gpulib_operand& operand) {
        return operand.address != 0 && std::abs(operand.strides[column_]) > 1 &&
               std::abs(operand.strides[d]) == 1;
      });
      if (!transposed) continue;
      row_ = d;
      columns_ = std::min(columns_,
                          run_.extents[d] < short_row ? interleaved_columns : transposed_columns);
      break;
    }
    // A compact tile tends to gather from a compact region.
    const bool is_tiled =
        row_ >= 0 && run_.extents[row_] >= gathering_rows && !is_ordered_ && has_gather(program_);
    if (is_tiled) {
      columns_ = std::min(columns_, gathering_columns);
      elements = std::max(elements, columns_ * gathering_rows);
    }
    if (run_.reduced != 0 && !(run_.reduced >> column_ & 1))
      columns_ = std::min(columns_,
                          std::clamp(work / 16, min_accumulated_columns, max_accumulated_columns));
    rows_ = row_ < 0 ? 1 : std::min(run_.extents[row_], elements / columns_);
    tiles_[column_] = ceil_div(run_.extents[column_], columns_);
    if (row_ >= 0) tiles_[row_] = ceil_div(run_.extents[row_], rows_);
  }

  /// More tasks end closer together, but each split has accumulators of its own to fill and fold.
  int64_t choose_task_count() const {
    if (Subspace(run_, ~run_.reduced).size() == 1) return wanted_tasks * 4;
    const bool keeps_long_rows =
        !(run_.reduced >> column_ & 1) && columns_ >= min_accumulated_columns;
    return keeps_long_rows && work_ == 1 ? wanted_tasks / 2 : wanted_tasks;
  }

  bool outgrows_caches() const {
    const int64_t points = Subspace(run_, ~0U).size();
    int64_t bytes = 0;
    for (int i = 0; i < program_.operand_count; ++i)
      bytes += std::min(points, operands_[i].length) * sizes_[i];
    return bytes >= 2 * max_cached_output();
  }

  Step choose_step(int index) const {
    const gpulib_operand& operand = operands_[index];
    const int64_t stride = operand.strides[column_];
    if (stride != 1) {
      const bool has_step = stride == 0 || (stride >= -1 && stride <= max_shuffled_stride &&
                                            role_of(program_, index) == Role::loaded);
      return has_step ? static_cast<Step>(stride) : Step::general;
    }
    if (role_of(program_, index) == Role::loaded && row_ >= 0 && operand.strides[row_] == 0)
      return Step::repeated;
    const int size = size_of(program_.operand_types[index]);
    if (role_of(program_, index) != Role::stored || !outgrows_caches()) return Step::unit;
    const bool also_read =
        std::ranges::count(operands_, operand.address, &gpulib_operand::address) > 1;
    return also_read || operand.address % size != 0 ? Step::unit : Step::streaming;
  }

  void run_patch(PatchFunction* function, int64_t kept_tile, int64_t reduced_tile,
                 int64_t split) const {
    Small<int64_t> corner(run_.rank);
    for (int d = run_.rank - 1; d >= 0; --d) {
      int64_t& rest = run_.reduced >> d & 1 ? reduced_tile : kept_tile;
      corner[d] = rest % tiles_[d] * (d == column_ ? columns_ : d == row_ ? rows_ : 1);
      rest /= tiles_[d];
    }
    Small<PatchOperand> patch;
    for (int i = 0; i < program_.operand_count; ++i) {
      const gpulib_operand& operand = operands_[i];
      int64_t position = operand.offset + (split > 0 && role_of(program_, i) == Role::reduced
                                               ? split * accumulators_[0].split_stride()
                                               : 0);
      for (int d = 0; d < run_.rank; ++d) position += corner[d] * operand.strides[d];
      patch.push_back({static_cast<int64_t>(operand.address) + position * sizes_[i],
                       row_ < 0 ? 0 : operand.strides[row_], operand.strides[column_]});
    }
    function(patch.data(), run_.scalars,
             row_ < 0 ? 1 : std::min(rows_, run_.extents[row_] - corner[row_]),
             std::min(columns_, run_.extents[column_] - corner[column_]));
  }

  const gpulib_program_run& run_;
  const gpulib_program& program_;
  int64_t work_ = work_per_element(program_);
  bool is_ordered_ = program_.outputs[0].combine == GPULIB_OP_SELECT;
  Small<gpulib_operand> operands_;
  Small<int64_t> tiles_, sizes_;
  gpulib_program_run tiled_{};  ///< the run, with a point for each patch
  Steps steps_;
  int row_ = 0, column_ = 0;  ///< dimensions; there is no row dimension at rank 1
  int64_t rows_ = 1, columns_ = 1, splits_ = 1;
  boost::container::static_vector<Accumulators, max_reductions> accumulators_;
};

}  // namespace

void run_program(Heap& heap, CodeCache& cache, const gpulib_program_run& run) {
  ProgramRunner(heap, run).run(cache);
}

}  // namespace gpulib::cpu
