// Chooses the variant and the launch shape for a run of an array program.
#include <algorithm>
#include <atomic>
#include <bit>

#include "backends/cuda/kernel_cache.hpp"
#include "backends/cuda/partials.hpp"
#include "backends/cuda/program_source.hpp"
#include "core/base/numbers.hpp"
#include "core/device/iteration.hpp"

namespace gpulib::cuda {
namespace {

constexpr int packet_bytes = 16, warp_threads = 32;
// Longer programs are bound by arithmetic, and compile in proportion to their width.
constexpr int max_wide_instructions = 96, max_unrolled_size = 640, max_unrolled_accesses = 32;
constexpr int size_of_function = 16;
// Enough blocks of a reduction to fill each multiprocessor several times over.
constexpr int blocks_per_processor = 16;
constexpr int min_turns_per_thread = 4;
// A long program's threads take several turns, which share the work of finding their place.
constexpr int max_straight_instructions = 32, max_turns = 8;
constexpr int64_t min_large_points = 1 << 20;

bool streams(Role role) { return role == Role::loaded || role == Role::stored; }

int choose_width(const gpulib_program_run& run) {
  const gpulib_program& program = *run.program;
  int widest = is_reduction(program) || program.instruction_count > 16 ? 4 : 1;
  for (int i = 0; i < program.operand_count; ++i) {
    if (role_of(program, i) != Role::index && role_of(program, i) != Role::reduced)
      widest = std::max(widest, size_of(program.operand_types[i]));
  }
  int size = 0, width = packet_bytes / widest;
  for (const gpulib_instruction& step : instructions_of(program))
    size += step.op == GPULIB_OP_MATH || step.op == GPULIB_OP_DIV ? size_of_function : 1;
  while (width > 2 && size * width > max_unrolled_size) width /= 2;
  return program.instruction_count > max_wide_instructions ||
                 run.extents[run.rank - 1] < int64_t{4} * width
             ? 1
             : width;
}

Variant choose_variant(const gpulib_program_run& run) {
  Variant variant{
      .rank = run.rank, .reduced = run.reduced, .width = choose_width(run), .adjacent = true};
  for (int i = 0; i < run.program->operand_count; ++i) {
    const gpulib_operand& operand = run.operands[i];
    const int64_t stride = operand.strides[run.rank - 1];
    Step step = stride == 0 ? Step::none : stride == 1 ? Step::unit : Step::general;
    if (step != Step::none && streams(role_of(*run.program, i))) {
      const int size = size_of(run.program->operand_types[i]);
      uint64_t bits = operand.address / size + operand.offset;
      for (int d = 0; d + 1 < run.rank; ++d) bits |= operand.strides[d];
      if (step == Step::unit && bits % variant.width == 0) step = Step::packet;
      variant.adjacent &= step == Step::packet;
    }
    variant.steps.push_back(step);
    int model = 0;
    while (
        !std::equal(operand.strides, operand.strides + run.rank - 1, run.operands[model].strides))
      ++model;
    variant.row_models.push_back(model);
  }
  if (variant.adjacent) return variant;
  std::ranges::replace(variant.steps, Step::packet, Step::unit);
  const int64_t accesses = std::ranges::count(variant.steps, Step::unit) +
                           2 * std::ranges::count(variant.steps, Step::general);
  while (variant.width > 4 && variant.width * accesses > max_unrolled_accesses) variant.width /= 2;

  return variant;
}

bool has_transposed_operand(const gpulib_program_run& run, const Variant& variant) {
  for (int i = 0; i < run.program->operand_count && run.rank > 1; ++i) {
    if (variant.steps[i] == Step::general && run.operands[i].strides[run.rank - 2] == 1)
      return true;
  }
  return false;
}

/// Threads along the last dimension; the rest of the block covers rows.
int64_t choose_columns(const gpulib_program_run& run, const Variant& variant, int64_t kept_rows,
                       int64_t wanted_blocks) {
  const int64_t packets = ceil_div(run.extents[run.rank - 1], variant.width);
  const auto covering = [](int64_t count) {
    return std::min<int64_t>(static_cast<int64_t>(std::bit_ceil<uint64_t>(count)), block_threads);
  };
  int64_t columns = covering(packets);
  if (has_transposed_operand(run, variant)) return std::min<int64_t>(columns, 16);
  // A compact tile tends to gather from a compact region.
  if (!is_reduction(*run.program))
    return run.rank > 1 && run.extents[run.rank - 2] >= 8 && has_gather(*run.program)
               ? std::min<int64_t>(columns, 32)
               : columns;
  if (!variant.reduces_last()) return std::min<int64_t>(columns, 32);
  // With rows to spare, fewer threads on each spend less of their time combining.
  while (columns > (packets > 16 ? 8 : 1) && packets < 2 * columns * min_turns_per_thread &&
         kept_rows * columns > wanted_blocks * block_threads)
    columns /= 2;
  return columns;
}

/// How many places before its rows the first output has a cache line's start, if its stores would
/// otherwise all straddle sectors.
int64_t choose_lead(const gpulib_program_run& run) {
  constexpr int64_t sector_bytes = 32, line_bytes = 128, min_length = 1024;
  const gpulib_output& output = run.program->outputs[0];
  const gpulib_operand& target = run.operands[output.operand];
  const int64_t size = size_of(run.program->operand_types[output.operand]);
  const auto start = static_cast<int64_t>(target.address) + target.offset * size;
  const int64_t* last = target.strides + run.rank - 1;
  const bool helps = output.kind == GPULIB_OUTPUT_STORE && *last == 1 &&
                     start % sector_bytes != 0 && run.extents[run.rank - 1] >= min_length &&
                     !has_gather(*run.program) && Subspace(run, ~0U).size() >= min_large_points &&
                     std::all_of(target.strides, last,
                                 [&](int64_t stride) { return stride * size % sector_bytes == 0; });
  return helps ? start % line_bytes / size : 0;
}

/// The first `lead` places of each row are not the program's.
void launch(KernelCache& kernels, const gpulib_program_run& run, int64_t lead) {
  const gpulib_program& program = *run.program;
  Gpu& gpu = kernels.gpu();
  Variant variant = choose_variant(run);
  const uint32_t outer = (1U << (run.rank - 1)) - 1;
  const int64_t length = run.extents[run.rank - 1];
  const int64_t kept_rows = Subspace(run, outer & ~run.reduced).size(),
                reduced_rows = Subspace(run, outer & run.reduced).size();
  const int64_t wanted_blocks = int64_t{gpu.properties().processors} * blocks_per_processor;
  const int64_t columns = choose_columns(run, variant, kept_rows, wanted_blocks),
                rows = block_threads / columns;
  variant.is_narrow = !variant.adjacent && columns < warp_threads;
  variant.has_lead = lead > 0;
  const int64_t tiles = ceil_div(length, columns * variant.width);

  Dim3 grid;
  int64_t turns_each = 1;
  std::unique_ptr<Buffer> partials;
  int64_t partials_apart = 0;
  if (is_reduction(program)) {
    const bool along = variant.reduces_last();
    const int64_t turns = along ? tiles * reduced_rows : ceil_div(reduced_rows, rows);
    grid.x = along ? ceil_div(kept_rows, rows) : tiles * kept_rows;
    // A second stage costs a launch, which a few more turns do not.
    grid.y = turns <= 32
                 ? 1
                 : std::clamp<int64_t>(wanted_blocks / grid.x, 1, turns / min_turns_per_thread);
    variant.split = grid.y > 1;
    partials_apart = round_up(grid.y * kept_rows * (along ? 1 : length) * 8, packet_bytes);
    if (variant.split) partials = gpu.allocate(partials_apart * program.output_count);
  } else {
    variant.loops = program.instruction_count > max_straight_instructions;
    if (variant.loops)
      turns_each = std::clamp<int64_t>(tiles * ceil_div(kept_rows, rows) / (2 * wanted_blocks), 1,
                                       max_turns);
    const int64_t bands = ceil_div(kept_rows, rows * turns_each),
                  layers = ceil_div(bands, gpu.properties().max_grid[1]);
    grid = {run.rank == 1 ? ceil_div(tiles, turns_each) : tiles, ceil_div(bands, layers), layers};
  }
  // What was touched last is still in the cache, so large runs take turns to go backwards.
  static std::atomic<unsigned> large_runs;
  const bool backwards =
      kept_rows * reduced_rows * length >= min_large_points && large_runs++ % 2 == 1;
  if (grid.x > gpu.properties().max_grid[0])
    fail(GPULIB_ERROR_VALUE, "the operation needs {} blocks, which is beyond the GPU's limit",
         grid.x);

  boost::container::small_vector<int64_t, 96> words = {
      tiles,          kept_rows,
      reduced_rows,   partials ? static_cast<int64_t>(partials->address()) : 0,
      partials_apart, turns_each,
      backwards,      lead};
  words.insert(words.end(), run.extents, run.extents + run.rank);
  for (int i = 0; i < program.operand_count; ++i) {
    const gpulib_operand& operand = run.operands[i];
    words.push_back(static_cast<int64_t>(operand.address) +
                    operand.offset *
                        (operand.address == 0 ? 1 : size_of(program.operand_types[i])));
    words.insert(words.end(), operand.strides, operand.strides + run.rank);
  }
  words.insert(words.end(), run.scalars, run.scalars + program.scalar_count);

  const int64_t shape[] = {variant.rank,  variant.reduced, variant.width,     variant.adjacent,
                           variant.split, variant.loops,   variant.is_narrow, variant.has_lead};
  const Hash key = Hash{program.key[0], program.key[1]}
                       .add_items(std::span(shape))
                       .add_items(variant.steps)
                       .add_items(variant.row_models);
  void* arguments = words.data();
  gpu.launch_early(kernels.get(key, [&] { return program_source(program, variant); }),
                   "array program", grid, {columns, rows}, &arguments);
  if (partials)
    run_program(kernels, FoldOfPartials(run, partials->address(), partials_apart, grid.y,
                                        variant.reduces_last())
                             .run());
}

}  // namespace

void run_program(KernelCache& kernels, const gpulib_program_run& run) {
  const int64_t lead = choose_lead(run);
  if (lead == 0) return launch(kernels, run, 0);
  boost::container::small_vector<gpulib_operand, 16> operands(
      run.operands, run.operands + run.program->operand_count);
  boost::container::small_vector<int64_t, 4> extents(run.extents, run.extents + run.rank);
  for (gpulib_operand& operand : operands) operand.offset -= lead * operand.strides[run.rank - 1];
  extents.back() += lead;
  launch(kernels, {run.program, operands.data(), run.scalars, extents.data(), run.rank, 0}, lead);
}

}  // namespace gpulib::cuda
