#include "backends/cuda/partials.hpp"

#include "core/base/hash.hpp"

namespace gpulib::cuda {

FoldOfPartials::FoldOfPartials(const gpulib_program_run& first, Address partials,
                               int64_t bytes_apart, int64_t splits, bool splits_adjacent) {
  const gpulib_operand& result = first.operands[first.program->outputs[0].operand];
  for (int d = 0; d < first.rank; ++d) {
    if (first.reduced >> d & 1) continue;
    extents_.push_back(first.extents[d]);
    output_strides_.push_back(result.strides[d]);
  }
  const ptrdiff_t split_dimension = splits_adjacent ? std::ssize(extents_) : 0;
  extents_.insert(extents_.begin() + split_dimension, splits);
  output_strides_.insert(output_strides_.begin() + split_dimension, 0);
  input_strides_.resize(extents_.size());
  int64_t count = 1;
  for (size_t d = extents_.size(); d-- > 0; count *= extents_[d]) input_strides_[d] = count;

  for (int i = 0; const gpulib_output& original : outputs_of(*first.program)) {
    const DType total = accumulator_type(*first.program, original);
    types_.insert(types_.end(), {total, first.program->operand_types[original.operand]});
    loads_.push_back(
        {GPULIB_OP_LOAD, static_cast<uint8_t>(total), 0, 0, {-1, -1, -1}, operands_.size()});
    outputs_.push_back({GPULIB_OUTPUT_REDUCE, original.combine, 2 * i + 1, i, -1, -1, -1});
    operands_.push_back({partials + i++ * bytes_apart, count, 0, input_strides_.data()});
    operands_.emplace_back(first.operands[original.operand]).strides = output_strides_.data();
  }
  const Hash key = Hash().add_items(types_).add_items(outputs_);
  const int outputs = first.program->output_count;
  program_ = {{key.low, key.high},
              loads_.data(),
              outputs_.data(),
              types_.data(),
              outputs,
              outputs,
              2 * outputs,
              0};
  run_ = {&program_,
          operands_.data(),
          nullptr,
          extents_.data(),
          static_cast<int32_t>(extents_.size()),
          1U << split_dimension};
}

}  // namespace gpulib::cuda
