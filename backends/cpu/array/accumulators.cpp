#include "backends/cpu/array/accumulators.hpp"

#include <algorithm>

#include "backends/cpu/parallel.hpp"
#include "core/device/iteration.hpp"

namespace gpulib::cpu {
namespace {

constexpr int64_t parallel_totals = 1 << 15;

template <typename Total>
void fold_split(int combine, DType type, Total* totals, const Total* split, int64_t count) {
  if constexpr (std::is_floating_point_v<Total>) {
    if (combine == GPULIB_OP_ADD)
      return void(std::transform(totals, totals + count, split, totals, std::plus()));
  }
  for (int64_t i = 0; i < count; ++i)
    totals[i] = from_bits<Total>(
        compute_primitive(combine, 0, type, to_bits(totals[i]), to_bits(split[i])));
}

}  // namespace

Accumulators::Accumulators(Heap& heap, const gpulib_program_run& run, const gpulib_output& output,
                           int64_t splits)
    : run_(run),
      output_(output),
      type_(accumulator_type(*run.program, output)),
      splits_(splits),
      strides_(run.rank) {
  for (int d = run.rank - 1; d >= 0; --d) {
    if (!(run.reduced >> d & 1)) strides_[d] = std::exchange(points_, points_ * run.extents[d]);
  }
  buffer_ = heap.allocate(split_stride() * splits * size_of(type_));
}

void Accumulators::start(const PatchOperand& place, int64_t rows, int64_t columns) const {
  visit_wide(type_, [&]<typename Total>(Total) {
    const auto identity = from_bits<Total>(identity_bits(output_.combine, type_));
    for (int64_t row = 0; row < (place.row_stride == 0 ? 1 : rows); ++row) {
      Total* totals = pointer_to<Total>(place.start) + row * place.row_stride;
      if (place.column_stride == 1) {
        std::fill_n(totals, columns, identity);
      } else {
        for (int64_t column = 0; column < (place.column_stride == 0 ? 1 : columns); ++column)
          totals[column * place.column_stride] = identity;
      }
    }
  });
}

void Accumulators::finish() const {
  const gpulib_operand& target = run_.operands[output_.operand];
  const Subspace kept(run_, ~run_.reduced);
  visit_wide(type_, [&]<typename Total>(Total) {
    auto* totals = pointer_to<Total>(buffer_->address());
    parallel_ranges(points_, points_ * splits_ >= parallel_totals, [&](int64_t begin, int64_t end) {
      for (int64_t split = 1; split < splits_; ++split)
        fold_split(output_.combine, type_, totals + begin, totals + split * split_stride() + begin,
                   end - begin);
      visit_real(run_.program->operand_types[output_.operand], [&]<typename Result>(Result) {
        Result* results = pointer_to<Result>(target.address) + target.offset;
        if (std::equal(strides_.begin(), strides_.end(), target.strides))
          return void(std::copy(totals + begin, totals + end, results + begin));
        for (int64_t point = begin; point < end; ++point)
          results[kept.displacement(point, target)] = static_cast<Result>(totals[point]);
      });
    });
  });
}

}  // namespace gpulib::cpu
