#include "backends/cpu/array/patch.hpp"

#include <llvm/IR/IntrinsicsX86.h>

#include "backends/cpu/array/primitives.hpp"

namespace gpulib::cpu {
namespace {

/// Two registers of the widest operand hide the latency of short programs; long ones need the room.
int choose_lanes(const gpulib_program& program) {
  int widest = 1;
  for (const gpulib_instruction& instruction : instructions_of(program)) {
    if (instruction.op == GPULIB_OP_CAST && is_reduction(program)) continue;
    widest = std::max(widest, size_of(instruction.type));
  }
  const bool long_program = program.instruction_count > 24 ||
                            std::ranges::any_of(instructions_of(program), calls_library);
  return long_program ? vector_bytes() / 4 : std::min(2 * vector_bytes() / widest, 64);
}

class PatchEmitter {
 public:
  PatchEmitter(Builder& builder, const gpulib_program& program, const Steps& steps)
      : b_(builder), program_(program), steps_(steps), lanes_(choose_lanes(program)) {}

  void emit() {
    llvm::Type *pointer = b_.getPtrTy(), *word = b_.getInt64Ty();
    const Vals arguments = b_.begin_function(b_.getVoidTy(), {pointer, pointer, word, word});
    const auto read_word = [&](Val base, size_t index) {
      return b_.load(word, b_.offset(base, static_cast<int64_t>(8 * index)));
    };
    for (size_t i = 0; i < steps_.size(); ++i) {
      operands_.push_back({read_word(arguments[0], 3 * i),
                           read_word(arguments[0], 3 * i + 1),
                           read_word(arguments[0], 3 * i + 2),
                           {},
                           {}});
    }
    for (int i = 0; i < program_.scalar_count; ++i) scalars_.push_back(read_word(arguments[1], i));
    count_up(arguments[2], 1, [&](Val row) { emit_row(row, arguments[3]); });
    if (std::ranges::count(steps_, Step::streaming) > 0)
      b_.CreateIntrinsic(llvm::Intrinsic::x86_sse_sfence, {}, {});
    b_.CreateRetVoid();
  }

 private:
  struct Operand {
    Val start, row_stride, column_stride;
    Val in_row;   ///< the position of this row's first column
    Vals loaded;  ///< its parts, in this vector of columns
  };

  /// A loop from 0 that runs at least once.
  void count_up(Val limit, int step, const std::function<void(Val)>& body) {
    llvm::BasicBlock *before = b_.GetInsertBlock(), *loop = b_.block(), *done = b_.block();
    b_.CreateBr(loop);
    b_.SetInsertPoint(loop);
    llvm::PHINode* index = b_.CreatePHI(limit.type(), 2);
    index->addIncoming(limit.like(0), before);
    body(b_.wrap(index));
    const Val next = b_.wrap(index) + step;
    index->addIncoming(next, b_.GetInsertBlock());
    b_.CreateCondBr(less(next, limit), loop, done);
    b_.SetInsertPoint(done);
  }

  DType type_of(int operand) const {
    return role_of(program_, operand) == Role::reduced ? accumulator_type(program_)
                                                       : program_.operand_types[operand];
  }
  int parts_of(int operand) const { return is_complex(type_of(operand)) ? 2 : 1; }
  llvm::Type* memory_type(int operand) const {
    return value_type(b_,
                      type_of(operand) == GPULIB_BOOL ? GPULIB_UINT8 : real_type(type_of(operand)));
  }
  Val from_memory(Val value, int operand) const {
    return type_of(operand) == GPULIB_BOOL ? not_equal(value, 0) : value;
  }
  static Val to_memory(Val value) { return value.bits() == 1 ? value.resize(8) : value; }

  /// Of one part of the element at each position.
  Val address(int operand, Val position, int part = 0) const {
    const Val element = position * parts_of(operand) + part;
    return b_.wrap(b_.CreateGEP(memory_type(operand), b_.pointer(operands_[operand].start),
                                static_cast<llvm::Value*>(element)));
  }

  Val first_position(int operand) const {
    const Operand& at = operands_[operand];
    return steps_[operand] == Step::none
               ? at.in_row
               : at.in_row +
                     (steps_[operand] == Step::general ? column_ * at.column_stride : column_);
  }

  Val positions(int operand) const {
    const Val lane = b_.constants(64, lanes_, [](int i) { return i; });
    const Val stride = steps_[operand] == Step::general
                           ? operands_[operand].column_stride
                           : column_.like(steps_[operand] != Step::none);
    return first_position(operand).splat(lanes_) + lane * stride.splat(lanes_);
  }

  /// For contiguous data, which has the parts of each element side by side.
  Val part_mask(int operand, Val mask) const {
    return mask ? interleave(Vals(parts_of(operand), mask)) : mask;
  }

  Vals load(int operand, Val mask) const {
    llvm::Type* type = memory_type(operand);
    const int parts = parts_of(operand);
    Val whole;
    if (steps_[operand] == Step::unit) {
      whole = b_.load(Builder::vector_of(type, parts * lanes_),
                      address(operand, first_position(operand)), part_mask(operand, mask));
    }
    Vals values;
    for (int part = 0; part < parts; ++part) {
      const Val value =
          whole ? whole.pick(lanes_, [&](int i) { return i * parts + part; })
          : steps_[operand] == Step::none
              ? b_.load(type, address(operand, first_position(operand), part)).splat(lanes_)
              : b_.gather(type, address(operand, positions(operand), part), mask);
      values.push_back(value);
    }
    return values;
  }

  void scatter(int operand, const Vals& parts, Val where, Val mask) const {
    for (int part = 0; part < parts_of(operand); ++part)
      b_.CreateMaskedScatter(parts[part], address(operand, where, part), llvm::Align(1), mask);
  }

  void store(int operand, const Vals& parts, Val mask) const {
    if (steps_[operand] == Step::general) return scatter(operand, parts, positions(operand), mask);
    const Val value = interleave(parts), target = address(operand, first_position(operand));
    if (mask || steps_[operand] != Step::streaming)
      return b_.store(value, target, part_mask(operand, mask));
    llvm::StoreInst* streamed = b_.CreateAlignedStore(
        value, target, llvm::Align(std::min(value.lanes() * value.bits() / 8, 64)));
    streamed->setMetadata(
        llvm::LLVMContext::MD_nontemporal,
        llvm::MDNode::get(b_.getContext(), llvm::ConstantAsMetadata::get(b_.getInt32(1))));
  }

  Val emit_instruction(const gpulib_instruction& instruction, Val inside) {
    const auto slot = static_cast<int>(instruction.slot);
    Vals arguments;
    for (const int argument : instruction.arguments) {
      if (argument >= 0) arguments.push_back(values_[argument]);
    }
    switch (instruction.op) {
      case GPULIB_OP_CONSTANT:
        return from_bits(b_.integer(64, static_cast<int64_t>(instruction.slot)), instruction.type)
            .splat(lanes_);
      case GPULIB_OP_SCALAR: return from_bits(scalars_[slot], instruction.type).splat(lanes_);
      case GPULIB_OP_INDEX: return operands_[slot].start.splat(lanes_) + positions(slot);
      case GPULIB_OP_LOAD: return from_memory(operands_[slot].loaded[instruction.part], slot);
      case GPULIB_OP_GATHER:
        return from_memory(
            b_.gather(memory_type(slot),
                      address(slot, select(inside, arguments[0], arguments[0].like(0)),
                              instruction.part)),
            slot);
      default:
        return emit_primitive(instruction, program_.instructions[instruction.arguments[0]].type,
                              arguments);
    }
  }

  Val combine(Val a, Val b) const {
    return emit_binary(program_.outputs[0].combine, accumulator_type(program_), a, b);
  }

  void emit_output(const gpulib_output& output, Val mask) {
    Vals parts = {to_memory(values_[output.value])};
    if (output.imaginary >= 0) parts.push_back(values_[output.imaginary]);
    if (output.kind == GPULIB_OUTPUT_STORE) return store(output.operand, parts, mask);
    if (row_total_) {
      const Val before = b_.load(parts[0].type(), row_total_), after = combine(before, parts[0]);
      return b_.store(mask ? select(mask, after, before) : after, row_total_);
    }
    if (output.kind == GPULIB_OUTPUT_REDUCE)
      return store(output.operand, {combine(load(output.operand, mask)[0], parts[0])}, mask);
    const Val chosen = mask ? mask & values_[output.condition] : values_[output.condition];
    if (output.combine == 0) return scatter(output.operand, parts, values_[output.index], chosen);
    b_.for_each_bit(chosen.to_mask(), [&](Val lane) {
      b_.CreateAtomicRMW(
          output.combine == GPULIB_OP_ADD ? llvm::AtomicRMWInst::Add : llvm::AtomicRMWInst::Max,
          address(output.operand, values_[output.index].lane(lane)), parts[0].lane(lane),
          llvm::Align(8), llvm::AtomicOrdering::Monotonic);
    });
  }

  // The arithmetic is emitted once; only the accesses have a second, masked form for a row's end.
  void emit_columns(Val remaining) {
    const Val full = less_equal(remaining.like(lanes_), remaining);
    const Val inside = less(b_.constants(16, lanes_, [](int i) { return i; }),
                            minimum(remaining, remaining.like(lanes_)).resize(16).splat(lanes_));
    const auto load_all = [&](Val mask) {
      Vals all;
      for (int i = 0; i < program_.operand_count; ++i) {
        if (role_of(program_, i) == Role::loaded) all.append(load(i, mask));
      }
      return all;
    };
    const Vals loaded =
        b_.either(full, [&] { return load_all({}); }, [&] { return load_all(inside); });
    const Val* next = loaded.begin();
    for (int i = 0; i < program_.operand_count; ++i) {
      if (role_of(program_, i) != Role::loaded) continue;
      operands_[i].loaded.assign(next, next + parts_of(i));
      next += parts_of(i);
    }
    for (const gpulib_instruction& instruction : instructions_of(program_))
      values_.push_back(emit_instruction(instruction, inside));
    const auto emit_outputs = [&](Val mask) {
      for (const gpulib_output& output : outputs_of(program_)) emit_output(output, mask);
      return Vals();
    };
    b_.either(full, [&] { return emit_outputs({}); }, [&] { return emit_outputs(inside); });
  }

  void emit_row(Val row, Val columns) {
    for (Operand& operand : operands_) operand.in_row = row * operand.row_stride;
    const gpulib_output& output = program_.outputs[0];
    Val total;
    if (is_reduction(program_) && steps_[output.operand] == Step::none) {
      const DType type = accumulator_type(program_);
      total =
          from_bits(b_.integer(64, static_cast<int64_t>(identity_bits(output.combine, type))), type)
              .splat(lanes_);
      row_total_ = b_.variable(total.type());
      b_.store(total, row_total_);
    }
    count_up(columns, lanes_, [&](Val column) {
      column_ = column;
      emit_columns(columns - column);
    });
    if (!total) return;
    total = b_.load(total.type(), row_total_);
    for (int half = lanes_ / 2; half > 1; half /= 2)
      total = combine(total.slice(0, half), total.slice(half, half));
    const Val target = address(output.operand, operands_[output.operand].in_row);
    b_.store(combine(b_.load(memory_type(output.operand), target),
                     combine(total.lane(0), total.lane(1))),
             target);
  }

  Builder& b_;
  const gpulib_program& program_;
  const Steps& steps_;
  int lanes_;
  std::vector<Operand> operands_;
  std::vector<Val> scalars_, values_;
  Val column_;
  Val row_total_;  ///< a variable, if the columns are reduced
};

}  // namespace

void emit_patch(Builder& builder, const gpulib_program& program, const Steps& steps) {
  PatchEmitter(builder, program, steps).emit();
}

}  // namespace gpulib::cpu
