#include "backends/cpu/array/loops.hpp"

#include <llvm/IR/IntrinsicsX86.h>

#include "backends/cpu/array/primitives.hpp"

namespace gpulib::cpu {

PatchLoops::PatchLoops(Builder& builder, const gpulib_program& program, const PatchVariant& variant,
                       int lanes, int total_lanes)
    : b_(builder), program_(program), variant_(variant), lanes_(lanes), total_lanes_(total_lanes) {
  llvm::Type *pointer = b_.getPtrTy(), *word = b_.getInt64Ty();
  const Vals arguments = b_.begin_function(b_.getVoidTy(), {pointer, pointer, word, word, word});
  rows_ = arguments[2];
  columns_ = arguments[3];
  group_ = arguments[4];
  zero_ = rows_.like(0);
  for (int i = 0; i < program_.operand_count; ++i) add_operand(i, arguments[0]);
  for (int64_t i = 0; i < program_.scalar_count; ++i)
    scalars_.push_back(b_.load(word, b_.offset(arguments[1], 8 * i)));
}

void PatchLoops::end_function() {
  if (streamed_ >= 0) b_.CreateIntrinsic(llvm::Intrinsic::x86_sse_sfence, {});
  b_.CreateRetVoid();
}

void PatchLoops::add_operand(int index, Val all) {
  const Role role = role_of(program_, index);
  DType type = program_.operand_types[index];
  for (const gpulib_output& output : outputs_of(program_)) {
    if (output.operand == index && role == Role::reduced && !variant_.is_final)
      type = accumulator_type(program_, output);
  }
  const Val indices = role == Role::index ? b_.variable(zero_.splat(lanes_).type()) : Val();
  const Cursor cursor(b_.offset(all, index * int64_t{sizeof(PatchOperand)}), type,
                      variant_.steps[index], role == Role::reduced ? total_lanes_ : lanes_);
  if (cursor.can_stream()) streamed_ = index;
  operands_.push_back({role, cursor, {}, indices});
}

Val PatchLoops::read(Val variable) const { return b_.load(Builder::held_type(variable), variable); }

void PatchLoops::count_up(Val from, Val limit, const std::function<Val(Val)>& body) {
  llvm::BasicBlock *before = b_.GetInsertBlock(), *loop = b_.block(), *done = b_.block();
  b_.CreateBr(loop);
  b_.SetInsertPoint(loop);
  llvm::PHINode* index = b_.CreatePHI(limit.type(), 2);
  index->addIncoming(from, before);
  const Val step = body(b_.wrap(index));
  const Val next = b_.wrap(index) + step;
  index->addIncoming(next, b_.GetInsertBlock());
  b_.CreateCondBr(less(next, limit), loop, done);
  b_.SetInsertPoint(done);
}

void PatchLoops::when(Val condition, const std::function<void()>& body) {
  b_.either(condition, [&] { return body(), Vals(); }, [] { return Vals(); });
}

Val PatchLoops::first_lanes(Val count, int lanes) const {
  return less(b_.constants(16, lanes, [](int i) { return i; }),
              minimum(count, count.like(lanes)).resize(16).splat(lanes));
}

bool PatchLoops::is_always_masked() const {
  return variant_.max_columns == lanes_ && streamed_ < 0 && target_isa() == Isa::avx512 &&
         std::ranges::all_of(
             variant_.steps, [](Step step) { return step == Step::none || is_packed(step); });
}

Vals PatchLoops::with_mask(Val remaining, const std::function<Vals(Val)>& access) const {
  if (fill_ == Fill::whole) return access({});
  if (is_always_masked()) return access(first_lanes(columns_, lanes_));
  // Rows that are not cut at a boundary all end alike, and their mask is computed once.
  const Val last = streamed_ < 0 ? columns_ % lanes_ : remaining;
  if (fill_ == Fill::part) return access(first_lanes(last, lanes_));
  return b_.either(
      less_equal(remaining.like(lanes_), remaining), [&] { return access({}); },
      [&] { return access(first_lanes(last, lanes_)); });
}

void PatchLoops::for_each_vector(const std::function<Val(Val)>& body) {
  if (is_always_masked()) return void(body(zero_));
  if (!is_reduction(program_) || !is_short(program_)) return count_up(zero_, columns_, body);
  // With a copy for the row's end, the loop has no branches, and conversions can load.
  const Val end = columns_ - columns_ % lanes_;
  fill_ = Fill::whole;
  when(not_equal(end, 0), [&] { count_up(zero_, end, body); });
  fill_ = Fill::part;
  when(not_equal(end, columns_), [&] { body(end); });
}

Val PatchLoops::emit_instruction(const gpulib_instruction& instruction, Val remaining) {
  const auto slot = static_cast<int>(instruction.slot);
  const auto from_memory = [&](Val value) {
    return instruction.type == GPULIB_BOOL ? not_equal(value, 0) : value;
  };
  Vals arguments;
  for (const int argument : instruction.arguments) {
    if (argument >= 0) arguments.push_back(values_[argument]);
  }
  switch (instruction.op) {
    case GPULIB_OP_CONSTANT:
      return from_bits(b_.integer(64, static_cast<int64_t>(instruction.slot)), instruction.type)
          .splat(lanes_);
    case GPULIB_OP_SCALAR: return from_bits(scalars_[slot], instruction.type).splat(lanes_);
    case GPULIB_OP_INDEX: return read(operands_[slot].indices);
    case GPULIB_OP_LOAD: return from_memory(operands_[slot].loaded[instruction.part]);
    case GPULIB_OP_GATHER:
      return from_memory(operands_[slot].cursor.gather(
          instruction.part,
          select(first_lanes(remaining, lanes_), arguments[0], arguments[0].like(0)),
          variant_.tier == Tier::draft));
    default:
      return emit_primitive(instruction, program_.instructions[instruction.arguments[0]].type,
                            arguments);
  }
}

void PatchLoops::emit_output(const gpulib_output& output, Val mask) {
  const Cursor& cursor = operands_[output.operand].cursor;
  Vals parts = {values_[output.value]};
  if (output.imaginary >= 0) parts.push_back(values_[output.imaginary]);
  if (output.kind == GPULIB_OUTPUT_REDUCE) return add_to_total(output, mask);
  if (output.kind == GPULIB_OUTPUT_STORE)
    return !mask && cursor.can_stream() ? cursor.stream(parts) : cursor.store(parts, mask);
  const Val chosen = mask ? mask & values_[output.condition] : values_[output.condition];
  cursor.scatter(parts, values_[output.index], chosen, output.combine);
}

void PatchLoops::move_to(Val row, Val column) {
  for (Operand& operand : operands_) {
    if (operand.role != Role::reduced) operand.cursor.move_to(row, column);
  }
}

void PatchLoops::start_at(Val row, Val column) {
  move_to(row, column);
  for (const Operand& operand : operands_) {
    if (operand.role == Role::index) b_.store(operand.cursor.indices(), operand.indices);
  }
}

void PatchLoops::emit_vector(Val remaining) {
  for (const Operand& operand : operands_) {
    if (operand.role == Role::loaded)
      operand.cursor.prefetch(variant_.totals == Totals::by_column || variant_.rows_at_once > 1);
  }
  const Vals loaded = with_mask(remaining, [&](Val mask) {
    Vals all;
    for (int i = 0; Operand& operand : operands_) {
      const bool is_known = variant_.steps[i++] == Step::repeated && row_in_hand_ > 0;
      if (operand.role == Role::loaded && !is_known) operand.loaded = operand.cursor.load(mask);
      all.append(operand.loaded);
    }
    return all;
  });
  const Val* next = loaded.begin();
  for (Operand& operand : operands_) {
    for (Val& part : operand.loaded) part = *next++;
  }
  values_.clear();
  for (const gpulib_instruction& instruction : instructions_of(program_))
    values_.push_back(emit_instruction(instruction, remaining));
  with_mask(remaining, [&](Val mask) {
    for (const gpulib_output& output : outputs_of(program_)) emit_output(output, mask);
    return Vals();
  });
}

void PatchLoops::emit_row(Val row) {
  start_at(row, zero_);
  const Val step = b_.spill(streamed_ < 0 ? zero_.like(lanes_)
                                          : operands_[streamed_].cursor.columns_to_boundary());
  for_each_vector([&](Val column) {
    move_to(row, column);
    const Val taken = read(step);
    b_.store(zero_.like(lanes_), step);
    emit_vector(streamed_ < 0 ? columns_ - column : minimum(columns_ - column, taken));
    for (const Operand& operand : operands_) {
      if (operand.role == Role::index)
        b_.store(read(operand.indices) + (taken * operand.cursor.stride()).splat(lanes_),
                 operand.indices);
    }
    return taken;
  });
}

void PatchLoops::emit_rows() {
  count_up(zero_, rows_, [&](Val row) { return emit_row(row), row.like(1); });
}

}  // namespace gpulib::cpu
