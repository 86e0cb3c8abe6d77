// Cuts a run into patches and shares them among threads. How it is cut depends only on its shape,
// so a reduction gives the same bits on any number of threads.
#include <algorithm>

#include "backends/cpu/array/operations.hpp"
#include "backends/cpu/array/patch.hpp"
#include "backends/cpu/parallel.hpp"
#include "core/base/numbers.hpp"
#include "core/device/iteration.hpp"

namespace gpulib::cpu {
namespace {

// In units of one element of a simple program.
constexpr int64_t patch_work = 1 << 14, parallel_work = 1 << 16;
constexpr int64_t short_row = 8, transposed_columns = 64, accumulated_columns = 2048;
constexpr int64_t wanted_tasks = 128;
constexpr int64_t streaming_bytes = int64_t{32} << 20;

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

/// Folds each point's `splits` accumulators, and stores the result.
template <typename Total, typename Result>
void finish_points(const gpulib_program_run& run, const Total* totals, int64_t splits,
                   int64_t begin, int64_t end) {
  const gpulib_output& output = run.program->outputs[0];
  const gpulib_operand& target = run.operands[output.operand];
  const Subspace kept(run, ~run.reduced);
  for (int64_t point = begin; point < end; ++point) {
    Total total = totals[point];
    for (int64_t split = 1; split < splits; ++split) {
      total = from_bits<Total>(compute_primitive(output.combine, 0, accumulator_type(*run.program),
                                                 to_bits(total),
                                                 to_bits(totals[split * kept.size() + point])));
    }
    pointer_to<Result>(target.address)[target.offset + kept.displacement(point, target)] =
        static_cast<Result>(total);
  }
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
    splits_ = std::min(Subspace(tiled_, run.reduced).size(), ceil_div(wanted_tasks, kept_tiles));
    if (is_reduction(program_)) make_accumulators(heap);
    for (int i = 0; i < program_.operand_count; ++i) {
      steps_.push_back(choose_step(i));
      const DType type = is_accumulator(i) ? accumulator_type(program_) : program_.operand_types[i];
      sizes_.push_back(operands_[i].address == 0 ? 1 : size_of(type));
    }
  }

  void run(CodeCache& cache) {
    const Hash key = Hash{program_.key[0], program_.key[1]}.add_items(steps_);
    const auto compile = [&] {
      return std::make_unique<Code>(
          key, [&](Builder& builder) { emit_patch(builder, program_, steps_); });
    };
    PatchFunction* function = cache.get(key, compile)->entry<PatchFunction>();
    const Subspace kept(tiled_, ~run_.reduced), reduced(tiled_, run_.reduced);
    parallel_ranges(kept.size() * splits_, Subspace(run_, ~0U).size() * work_ >= parallel_work,
                    [&](int64_t begin, int64_t end) {
                      for (int64_t task = begin; task < end; ++task) {
                        const int64_t split = task / kept.size();
                        for (int64_t turn = reduced.size() * split / splits_;
                             turn < reduced.size() * (split + 1) / splits_; ++turn) {
                          run_patch(function, task % kept.size(), turn, split);
                        }
                      }
                    });
    if (accumulators_) finish();
  }

 private:
  bool is_accumulator(int operand) const {
    return is_reduction(program_) && operand == program_.outputs[0].operand;
  }

  void choose_patch() {
    column_ = run_.rank - 1;
    row_ = run_.rank - 2;
    if (row_ >= 0 && run_.extents[column_] < short_row &&
        run_.extents[row_] > run_.extents[column_])
      std::swap(row_, column_);
    const int64_t elements = std::max<int64_t>(patch_work / work_ / 64, 1) * 64;
    columns_ = std::min(run_.extents[column_], elements);
    for (int d = run_.rank - 1; d >= 0; --d) {
      // An operand that is contiguous down the columns is read in blocks that stay in the cache.
      const bool transposed = std::ranges::any_of(operands_, [&](const gpulib_operand& operand) {
        return operand.address != 0 && std::abs(operand.strides[column_]) > 1 &&
               std::abs(operand.strides[d]) == 1;
      });
      if (!transposed) continue;
      row_ = d;
      columns_ = std::min(columns_,
                          run_.extents[d] < short_row ? accumulated_columns : transposed_columns);
      break;
    }
    if (run_.reduced != 0 && !(run_.reduced >> column_ & 1))
      columns_ = std::min(columns_, accumulated_columns);
    rows_ = row_ < 0 ? 1 : std::min(run_.extents[row_], elements / columns_);
    tiles_[column_] = ceil_div(run_.extents[column_], columns_);
    if (row_ >= 0) tiles_[row_] = ceil_div(run_.extents[row_], rows_);
  }

  void make_accumulators(Heap& heap) {
    accumulator_strides_.resize(run_.rank);
    for (int d = run_.rank - 1; d >= 0; --d) {
      if (!(run_.reduced >> d & 1))
        accumulator_strides_[d] = std::exchange(kept_points_, kept_points_ * run_.extents[d]);
    }
    const DType type = accumulator_type(program_);
    const gpulib_output& output = program_.outputs[0];
    accumulators_ = heap.allocate(kept_points_ * splits_ * size_of(type));
    operands_[output.operand] = {accumulators_->address(), 0, 0, accumulator_strides_.data()};
    visit_wide(type, [&]<typename Total>(Total) {
      std::fill_n(pointer_to<Total>(accumulators_->address()), kept_points_ * splits_,
                  from_bits<Total>(identity_bits(output.combine, type)));
    });
  }

  Step choose_step(int index) const {
    const gpulib_operand& operand = operands_[index];
    const int64_t stride = operand.strides[column_];
    if (stride != 1) return stride == 0 ? Step::none : Step::general;
    const int size = size_of(program_.operand_types[index]);
    if (Subspace(run_, ~0U).size() * size < streaming_bytes ||
        role_of(program_, index) != Role::stored)
      return Step::unit;
    uint64_t alignment = operand.address + operand.offset * size;
    for (int d = 0; d < run_.rank; ++d) alignment |= d == column_ ? 0 : operand.strides[d] * size;
    const bool also_read =
        std::ranges::count(operands_, operand.address, &gpulib_operand::address) > 1;
    return alignment % 64 == 0 && !also_read ? Step::streaming : Step::unit;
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
      int64_t position = operand.offset + (is_accumulator(i) ? split * kept_points_ : 0);
      for (int d = 0; d < run_.rank; ++d) position += corner[d] * operand.strides[d];
      patch.push_back({static_cast<int64_t>(operand.address) + position * sizes_[i],
                       row_ < 0 ? 0 : operand.strides[row_], operand.strides[column_]});
    }
    function(patch.data(), run_.scalars,
             row_ < 0 ? 1 : std::min(rows_, run_.extents[row_] - corner[row_]),
             std::min(columns_, run_.extents[column_] - corner[column_]));
  }

  void finish() const {
    visit_wide(accumulator_type(program_), [&]<typename Total>(Total) {
      visit_real(program_.operand_types[program_.outputs[0].operand], [&]<typename Result>(Result) {
        parallel_ranges(kept_points_, kept_points_ * splits_ >= parallel_work / 16,
                        [&](int64_t begin, int64_t end) {
                          finish_points<Total, Result>(run_,
                                                       pointer_to<Total>(accumulators_->address()),
                                                       splits_, begin, end);
                        });
      });
    });
  }

  const gpulib_program_run& run_;
  const gpulib_program& program_;
  int64_t work_ = work_per_element(program_);
  Small<gpulib_operand> operands_;
  Small<int64_t> tiles_, sizes_, accumulator_strides_;
  gpulib_program_run tiled_{};  ///< the run, with a point for each patch
  Steps steps_;
  int row_ = 0, column_ = 0;  ///< dimensions; there is no row dimension at rank 1
  int64_t rows_ = 1, columns_ = 1, splits_ = 1, kept_points_ = 1;
  std::unique_ptr<Buffer> accumulators_;
};

}  // namespace

void run_program(Heap& heap, CodeCache& cache, const gpulib_program_run& run) {
  ProgramRunner(heap, run).run(cache);
}

}  // namespace gpulib::cpu
