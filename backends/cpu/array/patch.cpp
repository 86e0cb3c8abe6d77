#include "backends/cpu/array/patch.hpp"

#include <llvm/IR/IntrinsicsX86.h>

#include "backends/cpu/array/cursor.hpp"
#include "backends/cpu/array/primitives.hpp"

namespace gpulib::cpu {
namespace {

constexpr int max_repeated_instructions = 8;

/// Two registers of the widest operand hide the latency of a short program.
int choose_lanes(const gpulib_program& program, bool is_wide) {
  if (is_long(program)) return is_wide ? vector_bytes() : vector_bytes() / 4;
  int widest = 1;
  for (const gpulib_instruction& instruction : instructions_of(program)) {
    if (instruction.op == GPULIB_OP_CAST && is_reduction(program)) continue;
    widest = std::max(widest, size_of(instruction.type));
  }
  return std::min(2 * vector_bytes() / widest, 64);
}

class PatchEmitter {
 public:
  PatchEmitter(Builder& builder, const gpulib_program& program, const PatchVariant& variant)
      : b_(builder),
        program_(program),
        variant_(variant),
        lanes_(std::min(choose_lanes(program, variant.is_wide), variant.max_columns)),
        total_lanes_(variant.totals == Totals::by_column ? lanes_
                     : variant.totals == Totals::by_row  ? std::min(lanes_, vector_bytes() / 8)
                                                         : 1) {}

  void emit() {
    llvm::Type *pointer = b_.getPtrTy(), *word = b_.getInt64Ty();
    const Vals arguments = b_.begin_function(b_.getVoidTy(), {pointer, pointer, word, word, word});
    rows_ = arguments[2];
    columns_ = arguments[3];
    zero_ = rows_.like(0);
    for (int i = 0; i < program_.operand_count; ++i) add_operand(i, arguments[0]);
    for (int64_t i = 0; i < program_.scalar_count; ++i)
      scalars_.push_back(b_.load(word, b_.offset(arguments[1], 8 * i)));
    hidden_one_ = minimum(rows_, rows_.like(1)).to_float(64).splat(lanes_);
    switch (variant_.totals) {
      case Totals::none: emit_rows(); break;
      case Totals::one: emit_one_total(); break;
      case Totals::by_row: emit_totals_by_row(); break;
      case Totals::by_column: emit_totals_by_column(arguments[4]); break;
    }
    if (streamed_ >= 0) b_.CreateIntrinsic(llvm::Intrinsic::x86_sse_sfence, {}, {});
    b_.CreateRetVoid();
  }

 private:
  /// What is known of the vector in hand.
  enum class Fill : uint8_t { unknown, whole, part };

  struct Operand {
    Role role;
    Cursor cursor;
    Vals loaded;   ///< its parts, in this vector of columns
    Val variable;  ///< an index operand's values, or a reduction's running totals
  };

  void add_operand(int index, Val all) {
    const Role role = role_of(program_, index);
    DType type = program_.operand_types[index];
    Val variable;
    for (const gpulib_output& output : outputs_of(program_)) {
      if (output.operand != index || role != Role::reduced) continue;
      if (!variant_.is_final) type = accumulator_type(program_, output);
      variable = b_.variable(identity(output).type());
    }
    if (role == Role::index) variable = b_.variable(zero_.splat(lanes_).type());
    const Cursor cursor(b_.offset(all, index * int64_t{sizeof(PatchOperand)}), type,
                        variant_.steps[index], role == Role::reduced ? total_lanes_ : lanes_);
    if (cursor.can_stream()) streamed_ = index;
    operands_.push_back({role, cursor, {}, variable});
  }

  Val read(Val variable) const { return b_.load(Builder::held_type(variable), variable); }

  /// A loop that runs at least once. The body returns its step.
  void count_up(Val from, Val limit, const std::function<Val(Val)>& body) {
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

  Val first_lanes(Val count, int lanes) const {
    return less(b_.constants(16, lanes, [](int i) { return i; }),
                minimum(count, count.like(lanes)).resize(16).splat(lanes));
  }

  /// A row of one vector needs neither a loop nor a branch, if masks are cheap.
  bool is_always_masked() const {
    return variant_.max_columns == lanes_ && streamed_ < 0 && target_isa() == Isa::avx512 &&
           std::ranges::all_of(
               variant_.steps, [](Step step) { return step == Step::none || is_packed(step); });
  }

  /// Generates `access` twice: for a whole vector, with a null mask, and for a row's end.
  Vals with_mask(Val remaining, const std::function<Vals(Val)>& access) const {
    if (fill_ == Fill::whole) return access({});
    if (is_always_masked()) return access(first_lanes(columns_, lanes_));
    // Rows that are not cut at a boundary all end alike, and their mask is computed once.
    const Val last = streamed_ < 0 ? columns_ % lanes_ : remaining;
    if (fill_ == Fill::part) return access(first_lanes(last, lanes_));
    return b_.either(
        less_equal(remaining.like(lanes_), remaining), [&] { return access({}); },
        [&] { return access(first_lanes(last, lanes_)); });
  }

  /// A loop along a row, whose body returns its step.
  void for_each_vector(const std::function<Val(Val)>& body) {
    if (is_always_masked()) return void(body(zero_));
    if (!is_reduction(program_) || program_.instruction_count > max_repeated_instructions)
      return count_up(zero_, columns_, body);
    // With a copy for the row's end, the loop has no branches, and conversions can load.
    const Val end = columns_ - columns_ % lanes_;
    const auto nothing = [] { return Vals(); };
    fill_ = Fill::whole;
    b_.either(not_equal(end, 0), [&] { return count_up(zero_, end, body), Vals(); }, nothing);
    fill_ = Fill::part;
    b_.either(not_equal(end, columns_), [&] { return body(end), Vals(); }, nothing);
  }

  Val emit_instruction(const gpulib_instruction& instruction, Val remaining) {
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
      case GPULIB_OP_INDEX: return read(operands_[slot].variable);
      case GPULIB_OP_LOAD: return from_memory(operands_[slot].loaded[instruction.part]);
      case GPULIB_OP_GATHER:
        return from_memory(operands_[slot].cursor.gather(
            instruction.part,
            select(first_lanes(remaining, lanes_), arguments[0], arguments[0].like(0))));
      default:
        return emit_primitive(instruction, program_.instructions[instruction.arguments[0]].type,
                              arguments);
    }
  }

  void emit_output(const gpulib_output& output, Val mask) {
    const Cursor& cursor = operands_[output.operand].cursor;
    Vals parts = {values_[output.value]};
    if (output.imaginary >= 0) parts.push_back(values_[output.imaginary]);
    if (output.kind == GPULIB_OUTPUT_REDUCE) return add_to_total(output, mask);
    if (output.kind == GPULIB_OUTPUT_STORE)
      return !mask && output.operand == streamed_ ? cursor.stream(parts)
                                                  : cursor.store(parts, mask);
    const Val chosen = mask ? mask & values_[output.condition] : values_[output.condition];
    cursor.scatter(parts, values_[output.index], chosen, output.combine);
  }

  void move_to(Val row, Val column) {
    for (Operand& operand : operands_) {
      if (operand.role != Role::reduced) operand.cursor.move_to(row, column);
    }
  }

  void start_at(Val row, Val column) {
    move_to(row, column);
    for (const Operand& operand : operands_) {
      if (operand.role == Role::index) b_.store(operand.cursor.indices(), operand.variable);
    }
  }

  void emit_vector(Val remaining) {
    for (const Operand& operand : operands_) {
      if (operand.role == Role::loaded)
        operand.cursor.prefetch(variant_.totals == Totals::by_column);
    }
    const Vals loaded = with_mask(remaining, [&](Val mask) {
      Vals all;
      for (Operand& operand : operands_) {
        if (operand.role == Role::loaded) all.append(operand.loaded = operand.cursor.load(mask));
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

  void emit_row(Val row) {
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
          b_.store(read(operand.variable) + (taken * operand.cursor.stride()).splat(lanes_),
                   operand.variable);
      }
      return taken;
    });
  }

  void emit_rows() {
    count_up(zero_, rows_, [&](Val row) { return emit_row(row), row.like(1); });
  }

  Val identity(const gpulib_output& output) const {
    const DType type = accumulator_type(program_, output);
    return from_bits(b_.integer(64, static_cast<int64_t>(identity_bits(output.combine, type))),
                     type)
        .splat(lanes_);
  }

  Val combine(const gpulib_output& output, Val a, Val b) const {
    return emit_binary(output.combine, accumulator_type(program_, output), a, b);
  }

  Val total_of(const gpulib_output& output) const { return operands_[output.operand].variable; }

  void start_totals() const {
    for (const gpulib_output& output : outputs_of(program_))
      b_.store(identity(output), total_of(output));
  }

  void add_to_total(const gpulib_output& output, Val mask) const {
    const Val term = values_[output.value], before = read(total_of(output));
    // Conversions keep AMD's adders busy, so enough independent sums go to its multipliers.
    const gpulib_instruction& source = program_.instructions[output.value];
    const bool multiplies = output.combine == GPULIB_OP_ADD && source.op == GPULIB_OP_CAST &&
                            source.type == GPULIB_FLOAT64 && lanes_ * 2 >= vector_bytes();
    const Val after =
        multiplies ? multiply_add(term, hidden_one_, before) : combine(output, term, before);
    b_.store(mask ? select(mask, after, before) : after, total_of(output));
  }

  /// Folds each of `rows` equal runs of lanes to `width` lanes.
  Val fold(const gpulib_output& output, Val totals, int rows, int width) const {
    for (int half = totals.lanes() / rows / 2; half >= width; half /= 2) {
      const auto side = [&](int first) {
        return totals.pick(rows * half, [&](int i) { return first + i + i / half * half; });
      };
      totals = combine(output, side(0), side(half));
    }
    return totals;
  }

  /// What the output's cursor has accumulated so far.
  Val start_of_total(const gpulib_output& output, Val mask) const {
    return variant_.is_final ? identity(output) : operands_[output.operand].cursor.load(mask)[0];
  }

  void store_total(const gpulib_output& output, Val totals, Val mask) const {
    const DType from = accumulator_type(program_, output),
                to = program_.operand_types[output.operand];
    operands_[output.operand].cursor.store(
        {variant_.is_final ? emit_cast(totals, from, to) : totals}, mask);
  }

  void deliver(const gpulib_output& output, Val totals, Val mask) const {
    store_total(output,
                variant_.is_final ? totals : combine(output, start_of_total(output, mask), totals),
                mask);
  }

  void emit_one_total() {
    start_totals();
    emit_rows();
    for (const gpulib_output& output : outputs_of(program_)) {
      operands_[output.operand].cursor.move_to(zero_, zero_);
      deliver(output, fold(output, read(total_of(output)), 1, 1).lane(0), {});
    }
  }

  // The last steps of folding several rows share their shuffles, and give one vector.
  void emit_totals_by_row() {
    const int group = total_lanes_;
    const auto outputs = outputs_of(program_);
    const auto part_type = [&](const gpulib_output& output, int rows) {
      return Builder::vector_of(value_type(b_, accumulator_type(program_, output)), rows * group);
    };
    Vals parts;
    for (const gpulib_output& output : outputs)
      parts.push_back(b_.variable(llvm::ArrayType::get(part_type(output, 1), group)));
    count_up(zero_, rows_, [&](Val first) {
      const Val count = minimum(rows_ - first, first.like(group));
      count_up(zero_, count, [&](Val place) {
        start_totals();
        emit_row(first + place);
        for (size_t i = 0; i < outputs.size(); ++i) {
          b_.store(fold(outputs[i], read(total_of(outputs[i])), 1, group),
                   b_.wrap(b_.CreateGEP(part_type(outputs[i], 1), parts[i],
                                        static_cast<llvm::Value*>(place))));
        }
        return place.like(1);
      });
      for (size_t i = 0; i < outputs.size(); ++i) {
        operands_[outputs[i].operand].cursor.move_to(zero_, first);
        deliver(outputs[i],
                fold(outputs[i], b_.load(part_type(outputs[i], group), parts[i]), group, 1),
                first_lanes(count, group));
      }
      return count;
    });
  }

  void emit_totals_by_column(Val group) {
    count_up(zero_, rows_, [&](Val first) {
      const Val end = minimum(first + group, rows_);
      for_each_vector([&](Val column) {
        const auto each_total = [&](const auto& access) {
          with_mask(columns_ - column, [&](Val mask) {
            for (const gpulib_output& output : outputs_of(program_)) {
              operands_[output.operand].cursor.move_to(first, column);
              access(output, mask);
            }
            return Vals();
          });
        };
        each_total([&](const gpulib_output& output, Val mask) {
          b_.store(start_of_total(output, mask), total_of(output));
        });
        count_up(first, end, [&](Val row) {
          start_at(row, column);
          emit_vector(columns_ - column);
          return row.like(1);
        });
        each_total([&](const gpulib_output& output, Val mask) {
          store_total(output, read(total_of(output)), mask);
        });
        return column.like(lanes_);
      });
      return group;
    });
  }

  Builder& b_;
  const gpulib_program& program_;
  const PatchVariant& variant_;
  int lanes_, total_lanes_;
  Fill fill_ = Fill::unknown;
  int streamed_ = -1;  ///< the one output that bypasses the caches, since only one can be aligned
  std::vector<Operand> operands_;
  std::vector<Val> scalars_, values_;
  Val rows_, columns_, zero_;
  Val hidden_one_;  ///< 1.0, which LLVM cannot see to be so
};

}  // namespace

bool is_long(const gpulib_program& program) {
  return program.instruction_count > 24 ||
         std::ranges::any_of(instructions_of(program), calls_library);
}

void emit_patch(Builder& builder, const gpulib_program& program, const PatchVariant& variant) {
  PatchEmitter(builder, program, variant).emit();
}

}  // namespace gpulib::cpu
