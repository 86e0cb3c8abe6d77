#include "backends/cuda/partials.hpp"

#include "core/base/hash.hpp"

namespace gpulib::cuda {

FoldOfPartials::FoldOfPartials(const gpulib_program_run& first, Address partials, int64_t splits,
                               bool splits_adjacent) {
  const gpulib_output& original = first.program->outputs[0];
  const gpulib_operand& result = first.operands[original.operand];
  types_[0] = accumulator_type(*first.program);
  types_[1] = first.program->operand_types[original.operand];
  load_ = {GPULIB_OP_LOAD, static_cast<uint8_t>(types_[0]), 0, 0, {-1, -1, -1}, 0};
  output_ = {GPULIB_OUTPUT_REDUCE, original.combine, 1, 0, -1, -1, -1};
  const Hash key = Hash().add(types_[0]).add(types_[1]).add(original.combine);
  program_ = {{key.low, key.high}, &load_, &output_, types_, 1, 1, 2, 0};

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

  operands_[0] = {partials, count, 0, input_strides_.data()};
  operands_[1] = {result.address, result.length, result.offset, output_strides_.data()};
  run_ = {&program_,
          operands_,
          nullptr,
          extents_.data(),
          static_cast<int32_t>(extents_.size()),
          1U << split_dimension};
}

}  // namespace gpulib::cuda
