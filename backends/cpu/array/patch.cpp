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
      : b_(builder), program_(program), steps_(steps), lanes_(choose_lanes(program)) {
    for (int i = 0; i < program.operand_count; ++i) {
      if (steps[i] == Step::streaming && lanes_ * size_of(type_of(i)) >= 16) streamed_ = i;
    }
  }

  void emit() {
    llvm::Type *pointer = b_.getPtrTy(), *word = b_.getInt64Ty();
    const Vals arguments = b_.begin_function(b_.getVoidTy(), {pointer, pointer, word, word});
    const auto read_word = [&](Val base, size_t index) {
      return b_.load(word, b_.offset(base, static_cast<int64_t>(8 * index)));
    };
    for (size_t i = 0; i < steps_.size(); ++i) {
      operands_.push_back({read_word(arguments[0], 3 * i), read_word(arguments[0], 3 * i + 1),
                           read_word(arguments[0], 3 * i + 2)});
    }
    for (int i = 0; i < program_.scalar_count; ++i) scalars_.push_back(read_word(arguments[1], i));
    hidden_one_ = minimum(arguments[2], arguments[2].like(1)).to_float(64).splat(lanes_);
    count_up(arguments[2], [&](Val row) {
      emit_row(row, arguments[3]);
      return row.like(1);
    });
    if (streamed_ >= 0) b_.CreateIntrinsic(llvm::Intrinsic::x86_sse_sfence, {}, {});
    b_.CreateRetVoid();
  }

 private:
  struct Operand {
    Val start, row_stride, column_stride;
    Val in_row;     ///< the position of this row's first column
    Vals loaded;    ///< its parts, in this vector of columns
    Val row_total;  ///< a variable, for an output that reduces the columns
    Val indices;    ///< a variable, for an index operand: its values in this vector of columns
  };

  /// A loop from 0 that runs at least once. The body returns its step.
  void count_up(Val limit, const std::function<Val(Val)>& body) {
    llvm::BasicBlock *before = b_.GetInsertBlock(), *loop = b_.block(), *done = b_.block();
    b_.CreateBr(loop);
    b_.SetInsertPoint(loop);
    llvm::PHINode* index = b_.CreatePHI(limit.type(), 2);
    index->addIncoming(limit.like(0), before);
    const Val step = body(b_.wrap(index));
    const Val next = b_.wrap(index) + step;
    index->addIncoming(next, b_.GetInsertBlock());
    b_.CreateCondBr(less(next, limit), loop, done);
    b_.SetInsertPoint(done);
  }

  DType type_of(int operand) const {
    for (const gpulib_output& output : outputs_of(program_)) {
      if (output.operand == operand && output.kind == GPULIB_OUTPUT_REDUCE)
        return accumulator_type(program_, output);
    }
    return program_.operand_types[operand];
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

  Val stride_of(int operand) const {
    const Step step = steps_[operand];
    if (step == Step::general) return operands_[operand].column_stride;
    return column_.like(step >= Step::repeated ? 1 : static_cast<int>(step));
  }

  Val first_position(int operand) const {
    return operands_[operand].in_row + column_ * stride_of(operand);
  }

  Val positions(int operand) const {
    const Val lane = b_.constants(64, lanes_, [](int i) { return i; });
    return first_position(operand).splat(lanes_) + lane * stride_of(operand).splat(lanes_);
  }

  /// For contiguous data, which has the parts of each element side by side.
  Val part_mask(int operand, Val mask) const {
    return mask ? interleave(Vals(parts_of(operand), mask)) : mask;
  }

  // Gather and scatter instructions lose to scalar accesses on many processors, so none is used.

  Val load_lanes(int operand, int part, const std::function<Val(int)>& position) const {
    Val result = b_.wrap(llvm::PoisonValue::get(Builder::vector_of(memory_type(operand), lanes_)));
    for (int lane = 0; lane < lanes_; ++lane) {
      result = b_.wrap(b_.CreateInsertElement(
          result, b_.load(memory_type(operand), address(operand, position(lane), part)), lane));
    }
    return result;
  }

  /// Whole vectors from the first element to the last, and a shuffle.
  Val load_shuffled(int operand, int stride) const {
    const int reach = std::abs(stride) * (lanes_ - 1) + 1, lowest = stride < 0 ? 1 - reach : 0;
    const int last_piece = std::abs(stride) - 1, last_start = reach - lanes_;
    Vals pieces;
    for (int piece = 0; piece <= last_piece; ++piece) {
      const int start = lowest + (piece == last_piece ? last_start : piece * lanes_);
      pieces.push_back(b_.load(Builder::vector_of(memory_type(operand), lanes_),
                               address(operand, first_position(operand) + start)));
    }
    return concatenate(pieces).pick(lanes_, [&](int lane) {
      const int at = lane * stride - lowest;
      return at < last_piece * lanes_ ? at : at - last_start + last_piece * lanes_;
    });
  }

  Val load_part(int operand, int part, Val mask) const {
    const Step step = steps_[operand];
    const Val first = first_position(operand), stride = stride_of(operand);
    llvm::Type* type = memory_type(operand);
    if (step == Step::none) return b_.load(type, address(operand, first, part)).splat(lanes_);
    if (mask) {
      const Val lanes =
          b_.spill(b_.wrap(llvm::Constant::getNullValue(Builder::vector_of(type, lanes_))));
      b_.for_each_bit(mask.to_mask(), [&](Val lane) {
        b_.store(b_.load(type, address(operand, first + lane.resize(64) * stride, part)),
                 b_.spilled_lane(lanes, lane));
      });
      return b_.load(Builder::held_type(lanes), lanes);
    }
    if (step != Step::general && parts_of(operand) == 1)
      return load_shuffled(operand, static_cast<int>(step));
    Val position = first;
    return load_lanes(operand, part,
                      [&](int) { return std::exchange(position, position + stride); });
  }

  /// Processors look less far ahead than this by themselves, and stop at the end of a page.
  void prefetch(int operand) const {
    constexpr int distance = 4096, cache_line = 64;
    const auto stride = static_cast<int>(steps_[operand]);
    for (int at = 0;
         stride <= max_shuffled_stride && at < stride * lanes_ * size_of(type_of(operand));
         at += cache_line)
      b_.prefetch(b_.offset(address(operand, first_position(operand)), distance + at));
  }

  Vals load(int operand, Val mask) const {
    const int parts = parts_of(operand);
    Val whole;
    if (steps_[operand] == Step::unit || steps_[operand] == Step::repeated) {
      whole = b_.load(Builder::vector_of(memory_type(operand), parts * lanes_),
                      address(operand, first_position(operand)), part_mask(operand, mask));
    }
    Vals values;
    for (int part = 0; part < parts; ++part) {
      values.push_back(whole ? whole.pick(lanes_, [&](int i) { return i * parts + part; })
                             : load_part(operand, part, mask));
    }
    return values;
  }

  Val gather(int operand, int part, Val where) const {
    const Val spilled = b_.spill(where);
    return load_lanes(operand, part, [&](int lane) {
      return b_.load(b_.getInt64Ty(), b_.spilled_lane(spilled, b_.integer(32, lane)));
    });
  }

  /// In the order of the lanes. `combine` is as for GPULIB_OUTPUT_SCATTER.
  void scatter(int operand, const Vals& parts, Val where, Val mask, int combine = 0) const {
    const Val places = b_.spill(where);
    Vals spilled;
    for (const Val part : parts) spilled.push_back(b_.spill(part));
    b_.for_each_bit(mask ? mask.to_mask() : b_.integer(lanes_, -1), [&](Val lane) {
      const Val place = b_.load(b_.getInt64Ty(), b_.spilled_lane(places, lane));
      for (int part = 0; part < parts_of(operand); ++part) {
        const Val value = b_.load(memory_type(operand), b_.spilled_lane(spilled[part], lane));
        if (combine == 0 || combine == GPULIB_OP_SELECT) {
          // Stores wait for their lines nearly one at a time; prefetches do not.
          b_.prefetch(address(operand, place, part));
          b_.store(value, address(operand, place, part));
        } else {
          b_.CreateAtomicRMW(
              combine == GPULIB_OP_ADD ? llvm::AtomicRMWInst::Add : llvm::AtomicRMWInst::Max,
              address(operand, place), value, llvm::Align(8), llvm::AtomicOrdering::Monotonic);
        }
      }
    });
  }

  void store(int operand, const Vals& parts, Val mask) const {
    if (steps_[operand] == Step::general) return scatter(operand, parts, positions(operand), mask);
    const Val value = interleave(parts), target = address(operand, first_position(operand));
    if (mask || operand != streamed_) return b_.store(value, target, part_mask(operand, mask));
    b_.stream(value, target, streamed_alignment());
  }

  int streamed_alignment() const { return std::min(lanes_ * size_of(type_of(streamed_)), 64); }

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
      case GPULIB_OP_INDEX:
        return b_.load(Builder::held_type(operands_[slot].indices), operands_[slot].indices);
      case GPULIB_OP_LOAD: return from_memory(operands_[slot].loaded[instruction.part], slot);
      case GPULIB_OP_GATHER:
        return from_memory(
            gather(slot, instruction.part, select(inside, arguments[0], arguments[0].like(0))),
            slot);
      default:
        return emit_primitive(instruction, program_.instructions[instruction.arguments[0]].type,
                              arguments);
    }
  }

  Val combine(const gpulib_output& output, Val a, Val b) const {
    return emit_binary(output.combine, accumulator_type(program_, output), a, b);
  }

  void add_to_row_total(const gpulib_output& output, Val mask) const {
    const Val total = operands_[output.operand].row_total, term = values_[output.value],
              before = b_.load(term.type(), total);
    // Conversions keep AMD's adders busy, so their sums go to its multipliers.
    const gpulib_instruction& source = program_.instructions[output.value];
    const bool multiplies = output.combine == GPULIB_OP_ADD && source.op == GPULIB_OP_CAST &&
                            source.type == GPULIB_FLOAT64 && target_isa() != Isa::sse2;
    const Val after = multiplies ? term.call(llvm::Intrinsic::fma, {hidden_one_, before})
                                 : combine(output, term, before);
    b_.store(mask ? select(mask, after, before) : after, total);
  }

  void emit_output(const gpulib_output& output, Val mask) {
    Vals parts = {to_memory(values_[output.value])};
    if (output.imaginary >= 0) parts.push_back(values_[output.imaginary]);
    if (output.kind == GPULIB_OUTPUT_STORE) return store(output.operand, parts, mask);
    if (operands_[output.operand].row_total) return add_to_row_total(output, mask);
    if (output.kind == GPULIB_OUTPUT_REDUCE)
      return store(output.operand, {combine(output, load(output.operand, mask)[0], parts[0])},
                   mask);
    const Val chosen = mask ? mask & values_[output.condition] : values_[output.condition];
    scatter(output.operand, parts, values_[output.index], chosen, output.combine);
  }

  // The arithmetic is emitted once; only the accesses have a second, masked form for a row's end.
  void emit_columns(Val remaining) {
    const Val full = less_equal(remaining.like(lanes_), remaining);
    const auto inside = [&] {
      return less(b_.constants(16, lanes_, [](int i) { return i; }),
                  minimum(remaining, remaining.like(lanes_)).resize(16).splat(lanes_));
    };
    const auto load_all = [&](Val mask) {
      Vals all;
      for (int i = 0; i < program_.operand_count; ++i) {
        if (role_of(program_, i) != Role::loaded) continue;
        if (!mask) prefetch(i);
        all.append(load(i, mask));
      }
      return all;
    };
    const Vals loaded =
        b_.either(full, [&] { return load_all({}); }, [&] { return load_all(inside()); });
    const Val* next = loaded.begin();
    for (int i = 0; i < program_.operand_count; ++i) {
      if (role_of(program_, i) != Role::loaded) continue;
      operands_[i].loaded.assign(next, next + parts_of(i));
      next += parts_of(i);
    }
    for (const gpulib_instruction& instruction : instructions_of(program_))
      values_.push_back(
          emit_instruction(instruction, instruction.op == GPULIB_OP_GATHER ? inside() : Val()));
    const auto emit_outputs = [&](Val mask) {
      for (const gpulib_output& output : outputs_of(program_)) emit_output(output, mask);
      return Vals();
    };
    b_.either(full, [&] { return emit_outputs({}); }, [&] { return emit_outputs(inside()); });
  }

  void start_total(const gpulib_output& output) {
    const DType type = accumulator_type(program_, output);
    const Val identity = b_.integer(64, static_cast<int64_t>(identity_bits(output.combine, type)));
    operands_[output.operand].row_total = b_.spill(from_bits(identity, type).splat(lanes_));
  }

  void finish_total(const gpulib_output& output) {
    const Operand& operand = operands_[output.operand];
    Val total = b_.load(Builder::held_type(operand.row_total), operand.row_total);
    for (int half = lanes_ / 2; half > 1; half /= 2)
      total = combine(output, total.slice(0, half), total.slice(half, half));
    const Val target = address(output.operand, operand.in_row);
    b_.store(combine(output, b_.load(memory_type(output.operand), target),
                     combine(output, total.lane(0), total.lane(1))),
             target);
  }

  /// How many columns bring the streamed output to a boundary, or a whole vector if it is at one.
  Val first_step() const {
    const Val start =
        operands_[streamed_].start + operands_[streamed_].in_row * size_of(type_of(streamed_));
    const Val gap = (-start & (streamed_alignment() - 1)) / size_of(type_of(streamed_));
    return select(equal(gap, 0), gap.like(lanes_), gap);
  }

  void emit_row(Val row, Val columns) {
    for (Operand& operand : operands_) operand.in_row = row * operand.row_stride;
    const bool has_totals =
        is_reduction(program_) && steps_[program_.outputs[0].operand] == Step::none;
    const auto totals = outputs_of(program_).first(has_totals ? program_.output_count : 0);
    for (const gpulib_output& output : totals) start_total(output);
    const Val step = b_.spill(streamed_ < 0 ? columns.like(lanes_) : first_step());
    column_ = columns.like(0);
    for (int i = 0; i < program_.operand_count; ++i) {
      if (role_of(program_, i) == Role::index)
        operands_[i].indices = b_.spill(operands_[i].start.splat(lanes_) + positions(i));
    }
    count_up(columns, [&](Val column) {
      column_ = column;
      const Val taken = b_.load(columns.type(), step);
      b_.store(columns.like(lanes_), step);
      emit_columns(streamed_ < 0 ? columns - column : minimum(columns - column, taken));
      for (int i = 0; i < program_.operand_count; ++i) {
        if (const Val indices = operands_[i].indices)
          b_.store(
              b_.load(Builder::held_type(indices), indices) + (taken * stride_of(i)).splat(lanes_),
              indices);
      }
      return taken;
    });
    for (const gpulib_output& output : totals) finish_total(output);
  }

  Builder& b_;
  const gpulib_program& program_;
  const Steps& steps_;
  int lanes_;
  int streamed_ = -1;  ///< the one output that bypasses the caches, since only one can be aligned
  std::vector<Operand> operands_;
  std::vector<Val> scalars_, values_;
  Val column_;
  Val hidden_one_;  ///< 1.0, which LLVM cannot see to be so
};

}  // namespace

void emit_patch(Builder& builder, const gpulib_program& program, const Steps& steps) {
  PatchEmitter(builder, program, steps).emit();
}

}  // namespace gpulib::cpu
