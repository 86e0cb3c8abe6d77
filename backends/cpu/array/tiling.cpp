#include "backends/cpu/array/tiling.hpp"

#include <algorithm>

#include "backends/cpu/parallel.hpp"
#include "core/base/numbers.hpp"
#include "core/device/iteration.hpp"

namespace gpulib::cpu {
namespace {

// In units of one element of a simple program.
constexpr int64_t min_patch_work = 1 << 14, max_patch_work = 1 << 18, parallel_work = 1 << 16;
constexpr int64_t max_brief_work = 1 << 20;
constexpr int64_t max_cached_points = 1 << 23, points_ahead = 1024;
constexpr int64_t short_row = 8, medium_row = 128, long_row = 2048, max_accumulated_row = 1 << 15;
constexpr int64_t transposed_columns = 64, gathering_columns = 64, gathering_rows = 64;
constexpr int64_t few_rows = 16, min_group = 4, concurrent_rows = 8;
constexpr int64_t strip_columns = 64, min_strips = 15, aliased_strip_columns = 256;
constexpr int64_t patches_per_thread = 8, rows_per_task = 320;
constexpr int64_t wanted_patches = 512, wanted_tasks = 128, min_terms_per_split = 64;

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

}  // namespace

Tiling::Tiling(const gpulib_program_run& run)
    : row(run.rank - 2),
      column(run.rank - 1),
      tiles(run.extents, run.extents + run.rank),
      run_(run),
      points_(Subspace(run, ~0U).size()),
      work_(work_per_element(*run.program)),
      is_ordered_(run.program->outputs[0].combine == GPULIB_OP_SELECT) {
  int64_t elements = choose_columns();
  // Here the height of a patch changes no result, so it can suit the number of threads.
  if (totals() == Totals::by_row && run.reduced == 1U << column && columns == run.extents[column])
    elements = std::max(elements, std::min(points_ / (patches_per_thread * thread_count()),
                                           max_patch_work / 2 / work_));
  if (totals() == Totals::by_column) choose_group(elements);
  if (may_take_rows_at_once()) choose_rows_at_once();
  if (row >= 0) {
    rows = std::min(run.extents[row], round_up(std::max<int64_t>(elements / columns, 1), group));
    tiles[row] = ceil_div(run.extents[row], rows);
  }
  tiles[column] = ceil_div(run.extents[column], columns);
  if (run.reduced == 0) return;
  const gpulib_program_run patches = tiled();
  splits = std::min({Subspace(patches, run.reduced).size(),
                     ceil_div(choose_task_count(), Subspace(patches, ~run.reduced).size()),
                     ceil_div(Subspace(run, run.reduced).size(), min_terms_per_split)});
}

Totals Tiling::totals() const {
  if (!is_reduction(*run_.program)) return Totals::none;
  if (!reduces(column)) return Totals::by_column;
  return row < 0 || reduces(row) ? Totals::one : Totals::by_row;
}

bool Tiling::is_final() const {
  const bool folds_groups = totals() == Totals::by_column && reduces(row) && group < rows;
  return Subspace(tiled(), run_.reduced).size() == 1 && !folds_groups;
}

bool Tiling::is_parallel() const { return points_ * work_ >= parallel_work && !is_ordered_; }

bool Tiling::is_brief() const { return points_ * work_ <= max_brief_work * thread_count(); }

gpulib_program_run Tiling::tiled() const {
  gpulib_program_run result = run_;
  result.extents = tiles.data();
  return result;
}

int64_t Tiling::choose_columns() {
  const bool may_reorder = row >= 0 && !is_ordered_;
  if (may_reorder && run_.extents[column] < short_row && run_.extents[row] > run_.extents[column])
    std::swap(row, column);
  // Starting a patch takes time, above all after stores that bypass the caches.
  const int64_t work =
      std::clamp(run_.reduced == 0 ? points_ * work_ / wanted_patches : points_ / wanted_tasks,
                 min_patch_work, max_patch_work);
  int64_t elements = std::max<int64_t>(work / work_ / 64, 1) * 64;
  columns = std::min(run_.extents[column], elements);
  for (int d = run_.rank - 1; d >= 0 && may_reorder; --d) {
    // An operand that is contiguous down the columns is read in blocks that stay in the cache.
    const bool transposed = std::ranges::any_of(operands(), [&](const gpulib_operand& operand) {
      return operand.address != 0 && std::abs(operand.strides[column]) > 1 &&
             std::abs(operand.strides[d]) == 1;
    });
    if (!transposed) continue;
    row = d;
    columns = std::min(columns, run_.extents[d] < short_row ? long_row : transposed_columns);
    break;
  }
  // A compact tile tends to gather from a compact region.
  if (may_reorder && run_.extents[row] >= gathering_rows && has_gather(*run_.program)) {
    columns = std::min(columns, gathering_columns);
    elements = std::max(elements, columns * gathering_rows);
  }
  if (run_.reduced != 0 && !reduces(column))
    columns = std::min(columns, std::clamp(work / 8, long_row, max_accumulated_row));
  return elements;
}

/// Whether the rows of a narrow strip would compete for a few sets of the caches.
bool Tiling::has_aliased_rows() const {
  constexpr int64_t period = 2048;
  for (int i = 0; i < run_.program->operand_count; ++i) {
    const int64_t bytes = run_.operands[i].strides[row] * size_of(run_.program->operand_types[i]);
    if (bytes != 0 && bytes % period == 0) return true;
  }
  return false;
}

void Tiling::choose_group(int64_t elements) {
  const int64_t height = reduces(row) ? run_.extents[row] : 1;
  const bool is_cached = points_ < max_cached_points;
  const bool suits_strips =
      height > few_rows && is_cached && run_.extents[column] >= min_strips * strip_columns;
  if (suits_strips && has_aliased_rows()) {
    columns = aliased_strip_columns;
    rows_ahead = group = min_group;
  } else if (suits_strips) {
    // Whole strips need no accumulators, which are slow to pass between cores.
    columns = std::min(columns, round_up(std::max<int64_t>(elements / height, 1), strip_columns));
    group = height;
    rows_ahead = concurrent_rows;
  } else if (columns >= long_row) {
    group = height <= few_rows ? height : concurrent_rows;
    columns_ahead = points_ahead / std::min(group, concurrent_rows);
  } else {
    // Memory is fastest when it is read in order.
    const int64_t wanted =
        is_cached || columns <= medium_row ? std::max(points_ahead / columns, min_group) : 1;
    group = height <= few_rows ? height : wanted;
    rows_ahead = round_up(ceil_div(points_ahead, columns), group);
  }
}

bool Tiling::may_take_rows_at_once() const {
  const gpulib_program& program = *run_.program;
  if (totals() == Totals::none || !is_short(program) || is_long(program) ||
      program.output_count > 2 || points_ < parallel_work)
    return false;
  if (totals() != Totals::one && (row < 0 || run_.extents[row] < concurrent_rows)) return false;
  for (int i = 0; i < program.operand_count; ++i) {
    const Role role = role_of(program, i);
    if (role != Role::reduced &&
        (role != Role::loaded || run_.operands[i].strides[column] >> 1 != 0))
      return false;
  }
  return true;
}

/// AMD's cores fetch several streams from memory faster than one.
bool Tiling::gains_by_streams(int64_t min_columns) const {
  return points_ >= max_cached_points && columns >= min_columns && __builtin_cpu_is("amd");
}

void Tiling::choose_rows_at_once() {
  if (totals() == Totals::one) {
    if (!gains_by_streams(min_group * long_row)) return;
    rows_at_once = min_group;
    columns_ahead = points_ahead / concurrent_rows;
    return;
  }
  if (totals() == Totals::by_column) {
    if (group >= concurrent_rows && columns >= long_row) rows_at_once = concurrent_rows;
    return;
  }
  const auto is_repeated = [&](const gpulib_operand& operand) {
    return operand.strides[row] == 0 && operand.strides[column] == 1;
  };
  // Rows at once have few lanes each, which is a loss for narrow types.
  const bool is_narrow =
      std::ranges::any_of(std::span(run_.program->operand_types, operands().size()),
                          [](DType type) { return size_of(type) < 4; });
  if (std::ranges::none_of(operands(), is_repeated) && (is_narrow || !gains_by_streams(long_row)))
    return;
  rows_at_once = std::min<int>(min_group, vector_bytes() / 8);
  group = concurrent_rows;
  if (columns >= points_ahead) {
    columns_ahead = points_ahead / concurrent_rows;
  } else {
    rows_ahead = round_up(ceil_div(points_ahead, columns), rows_at_once);
  }
}

/// More tasks end closer together, but each split has accumulators of its own to fill and fold.
int64_t Tiling::choose_task_count() const {
  if (Subspace(run_, ~run_.reduced).size() == 1) return wanted_tasks * 4;
  if (reduces(column) || columns < medium_row) return wanted_tasks;
  const bool fills_caches = row >= 0 && work_ == 1 && (columns >= long_row || has_aliased_rows());
  const int64_t most = fills_caches ? std::clamp(run_.extents[row] / rows_per_task,
                                                 wanted_tasks / 4, wanted_tasks / 2)
                                    : wanted_tasks;
  return std::min(ceil_div(points_ * work_, parallel_work) + 1, most);
}

}  // namespace gpulib::cpu
