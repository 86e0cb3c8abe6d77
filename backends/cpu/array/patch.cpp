// Chooses a patch's lanes, and generates the totals of a reduction.
#include "backends/cpu/array/patch.hpp"

#include "backends/cpu/array/loops.hpp"
#include "backends/cpu/array/primitives.hpp"

namespace gpulib::cpu {
namespace {

/// float64 holds the product of two float32 numbers exactly, so adding it may be one instruction.
bool is_exact_product(const gpulib_program& program, const gpulib_instruction& step) {
  const auto is_widened = [&](int index) {
    const gpulib_instruction& factor = program.instructions[index];
    return factor.op == GPULIB_OP_CAST &&
           program.instructions[factor.arguments[0]].type == GPULIB_FLOAT32;
  };
  return step.op == GPULIB_OP_MUL && step.type == GPULIB_FLOAT64 && is_widened(step.arguments[0]) &&
         is_widened(step.arguments[1]);
}

/// Two registers of the widest operand hide the latency of a short program.
int choose_lanes(const gpulib_program& program, const PatchVariant& variant) {
  if (is_long(program)) return variant.tier == Tier::wide ? vector_bytes() : vector_bytes() / 4;
  if (variant.totals == Totals::by_row && variant.rows_at_once > 1) return vector_bytes() / 4;
  int widest = 1;
  for (const gpulib_instruction& instruction : instructions_of(program)) {
    if (is_reduction(program) &&
        (instruction.op == GPULIB_OP_CAST || is_exact_product(program, instruction)))
      continue;
    widest = std::max(widest, size_of(instruction.type));
  }
  return std::min(2 * vector_bytes() / widest, 64);
}

class PatchEmitter final : PatchLoops {
 public:
  PatchEmitter(Builder& builder, const gpulib_program& program, const PatchVariant& variant,
               int lanes)
      : PatchLoops(builder, program, variant, lanes,
                   variant.totals == Totals::by_column ? lanes
                   : variant.totals == Totals::by_row  ? std::min(lanes, vector_bytes() / 8)
                                                       : 1),
        totals_(program.operand_count),
        hidden_one_(minimum(rows_, rows_.like(1)).to_float(64).splat(lanes)) {
    const int sets =
        variant.totals == Totals::by_row ? variant.rows_at_once : is_reduction(program);
    for (const gpulib_output& output : outputs_of(program)) {
      for (int i = 0; i < sets; ++i)
        totals_[output.operand].push_back(b_.variable(identity(output).type()));
    }
  }

  void emit() {
    switch (variant_.totals) {
      case Totals::none: emit_rows(); break;
      case Totals::one: emit_one_total(); break;
      case Totals::by_row: emit_totals_by_row(); break;
      case Totals::by_column: emit_totals_by_column(); break;
    }
    end_function();
  }

 private:
  Val identity(const gpulib_output& output) const {
    const DType type = accumulator_type(program_, output);
    return from_bits(b_.integer(64, static_cast<int64_t>(identity_bits(output.combine, type))),
                     type)
        .splat(lanes_);
  }

  Val combine(const gpulib_output& output, Val a, Val b) const {
    return emit_binary(output.combine, accumulator_type(program_, output), a, b);
  }

  Val total_of(const gpulib_output& output) const { return totals_[output.operand][row_in_hand_]; }

  void start_totals() const {
    for (const gpulib_output& output : outputs_of(program_))
      b_.store(identity(output), total_of(output));
  }

  Val with_term(const gpulib_output& output, Val total) const {
    const Val term = values_[output.value];
    const gpulib_instruction& source = program_.instructions[output.value];
    if (output.combine != GPULIB_OP_ADD) return combine(output, term, total);
    if (is_exact_product(program_, source))
      return multiply_add(values_[source.arguments[0]], values_[source.arguments[1]], total);
    // Conversions keep AMD's adders busy, so enough independent sums go to its multipliers.
    const bool multiplies = source.op == GPULIB_OP_CAST && source.type == GPULIB_FLOAT64 &&
                            lanes_ * 2 >= vector_bytes();
    return multiplies ? multiply_add(term, hidden_one_, total) : combine(output, term, total);
  }

  /// Whether the terms are widened bytes, all for one total.
  bool sums_bytes(const gpulib_output& output) const {
    const gpulib_instruction& source = program_.instructions[output.value];
    if (output.combine != GPULIB_OP_ADD || source.op != GPULIB_OP_CAST ||
        is_floating(source.type) || variant_.totals == Totals::by_column || lanes_ < 16)
      return false;
    const DType from = program_.instructions[source.arguments[0]].type;
    return from == GPULIB_BOOL || from == GPULIB_UINT8;
  }

  /// A processor adds a vector of bytes in far fewer steps than it widens them. The first lane gets
  /// them all.
  void add_bytes_to_total(const gpulib_output& output, Val mask) const {
    const Val bytes = values_[program_.instructions[output.value].arguments[0]],
              total = read(total_of(output));
    const Val sum =
        b_.wrap(b_.CreateAddReduce((mask ? select(mask, bytes, bytes.like(0)) : bytes).resize(32)));
    b_.store(b_.wrap(b_.CreateInsertElement(total, total.lane(0) + sum.resize(total.bits()),
                                            uint64_t{0})),
             total_of(output));
  }

  void add_to_total(const gpulib_output& output, Val mask) const override {
    if (sums_bytes(output)) return add_bytes_to_total(output, mask);
    const Val before = read(total_of(output)), after = with_term(output, before);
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

  void emit_row_in_parts(Val row) {
    const int parts = variant_.rows_at_once;
    const Val length = columns_ / (parts * lanes_) * lanes_, end = length * parts;
    const auto run = [&](Val from, Val to, int count) {
      when(not_equal(from, to), [&] {
        count_up(from, to, [&](Val column) {
          for (int part = 0; part < count; ++part) {
            move_to(row, column + length * part);
            emit_vector(columns_ - column);
          }
          return column.like(lanes_);
        });
      });
    };
    fill_ = Fill::whole;
    run(zero_, length, parts);
    fill_ = Fill::unknown;
    run(end, columns_, 1);
  }

  void emit_one_total() {
    start_totals();
    if (variant_.rows_at_once == 1) {
      emit_rows();
    } else {
      count_up(zero_, rows_, [&](Val row) { return emit_row_in_parts(row), row.like(1); });
    }
    for (const gpulib_output& output : outputs_of(program_)) {
      operands_[output.operand].cursor.move_to(zero_, zero_);
      deliver(output, fold(output, read(total_of(output)), 1, 1).lane(0), {});
    }
  }

  void for_each_row_in_hand(const std::function<void()>& body) {
    for (; row_in_hand_ < variant_.rows_at_once; ++row_in_hand_) body();
    row_in_hand_ = 0;
  }

  /// Rows past the last repeat it.
  void emit_rows_at_once(Val first) {
    if (variant_.rows_at_once == 1) return emit_row(first);
    for_each_vector([&](Val column) {
      for_each_row_in_hand([&] {
        move_to(minimum(first + row_in_hand_, rows_ - 1), column);
        emit_vector(columns_ - column);
      });
      return column.like(lanes_);
    });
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
        for_each_row_in_hand([&] { start_totals(); });
        emit_rows_at_once(first + place);
        for_each_row_in_hand([&] {
          for (size_t i = 0; i < outputs.size(); ++i) {
            b_.store(fold(outputs[i], read(total_of(outputs[i])), 1, group),
                     b_.wrap(b_.CreateGEP(part_type(outputs[i], 1), parts[i],
                                          static_cast<llvm::Value*>(place + row_in_hand_))));
          }
        });
        return place.like(variant_.rows_at_once);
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

  void emit_column(Val first, Val end, Val column) {
    const auto in_steps = [&](Val from, Val to, int step) {
      count_up(from, to, [&](Val row) {
        for (int i = 0; i < step; ++i) {
          start_at(row + i, column);
          emit_vector(columns_ - column);
        }
        return row.like(step);
      });
    };
    if (variant_.rows_at_once == 1 || fill_ != Fill::whole) return in_steps(first, end, 1);
    const Val middle = end - (end - first) % variant_.rows_at_once;
    when(not_equal(first, middle), [&] { in_steps(first, middle, variant_.rows_at_once); });
    when(not_equal(middle, end), [&] { in_steps(middle, end, 1); });
  }

  void emit_totals_by_column() {
    count_up(zero_, rows_, [&](Val first) {
      const Val end = minimum(first + group_, rows_);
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
        emit_column(first, end, column);
        each_total([&](const gpulib_output& output, Val mask) {
          store_total(output, read(total_of(output)), mask);
        });
        return column.like(lanes_);
      });
      return group_;
    });
  }

  std::vector<Vals> totals_;  ///< variables, by operand and then by row in hand
  Val hidden_one_;            ///< 1.0, which LLVM cannot see to be so
};

}  // namespace

bool is_short(const gpulib_program& program) { return program.instruction_count <= 8; }

bool is_long(const gpulib_program& program) {
  return program.instruction_count > 24 ||
         std::ranges::any_of(instructions_of(program), calls_library);
}

void emit_patch(Builder& builder, const gpulib_program& program, const PatchVariant& variant) {
  PatchEmitter(builder, program, variant,
               std::min(choose_lanes(program, variant), variant.max_columns))
      .emit();
}

}  // namespace gpulib::cpu
