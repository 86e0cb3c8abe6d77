#include <bit>
#include <vector>

#include "backends/host/host.hpp"
#include "core/device/iteration.hpp"
#include "core/device/primitives.hpp"

namespace gpulib::host {
namespace {

class Interpreter {
 public:
  explicit Interpreter(const gpulib_program_run& run)
      : run_(run),
        program_(*run.program),
        kept_(run, ~run.reduced),
        reduced_(run, run.reduced),
        positions_(program_.operand_count),
        values_(program_.instruction_count) {}

  void run() {
    for (int64_t point = 0; point < kept_.size(); ++point) {
      if (is_reduction(program_)) {
        const gpulib_output& output = program_.outputs[0];
        const Bits total = fold(output, point, 0, reduced_.size());
        write(output.operand, positions_[output.operand], 0,
              cast_bits(total, type_of(output.value), program_.operand_types[output.operand]));
      } else {
        evaluate(point, 0);
        for (const gpulib_output& output : outputs_of(program_)) emit(output);
      }
    }
  }

 private:
  DType type_of(int instruction) const { return program_.instructions[instruction].type; }

  std::byte* locate(uint64_t operand, int64_t position, int part) const {
    const DType type = program_.operand_types[operand];
    return pointer_to(run_.operands[operand].address) + position * size_of(type) +
           ptrdiff_t{part} * size_of(real_type(type));
  }

  Bits read(uint64_t operand, int64_t position, int part) const {
    const DType type = real_type(program_.operand_types[operand]);
    Bits bits = 0;
    std::memcpy(&bits, locate(operand, position, part), size_of(type));
    return type == GPULIB_BOOL ? bits != 0 : bits;
  }

  void write(int operand, int64_t position, int part, Bits bits) const {
    std::memcpy(locate(operand, position, part), &bits,
                size_of(real_type(program_.operand_types[operand])));
  }

  Bits compute(const gpulib_instruction& instruction) const {
    const auto argument = [&](int i) {
      return instruction.arguments[i] < 0 ? 0 : values_[instruction.arguments[i]];
    };
    const uint64_t slot = instruction.slot;
    switch (instruction.op) {
      case GPULIB_OP_CONSTANT: return slot;
      case GPULIB_OP_SCALAR: return run_.scalars[slot];
      case GPULIB_OP_INDEX: return positions_[slot];
      case GPULIB_OP_LOAD: return read(slot, positions_[slot], instruction.part);
      case GPULIB_OP_GATHER: return read(slot, from_bits<int64_t>(argument(0)), instruction.part);
      case GPULIB_OP_CAST:
        return cast_bits(argument(0), type_of(instruction.arguments[0]), instruction.type);
      case GPULIB_OP_BITCAST: return argument(0);
      case GPULIB_OP_SELECT: return argument(0) ? argument(1) : argument(2);
      default:
        return compute_primitive(instruction.op, slot, type_of(instruction.arguments[0]),
                                 argument(0), argument(1));
    }
  }

  void evaluate(int64_t kept_point, int64_t reduced_point) {
    for (int i = 0; i < program_.operand_count; ++i) {
      const gpulib_operand& operand = run_.operands[i];
      positions_[i] = operand.offset + kept_.displacement(kept_point, operand) +
                      reduced_.displacement(reduced_point, operand);
    }
    for (int i = 0; i < program_.instruction_count; ++i) {
      values_[i] = compute(program_.instructions[i]);
    }
  }

  /// Folds by halves, which keeps rounding errors logarithmic.
  Bits fold(const gpulib_output& output, int64_t kept_point, int64_t begin, int64_t end) {
    if (end - begin == 1) {
      evaluate(kept_point, begin);
      return values_[output.value];
    }
    const int64_t middle = begin + (end - begin) / 2;
    const Bits first = fold(output, kept_point, begin, middle);
    const Bits second = fold(output, kept_point, middle, end);
    return compute_primitive(output.combine, 0, type_of(output.value), first, second);
  }

  void emit(const gpulib_output& output) const {
    int64_t position = positions_[output.operand];
    Bits value = values_[output.value];
    if (output.kind == GPULIB_OUTPUT_SCATTER) {
      if (!values_[output.condition]) return;
      position = from_bits<int64_t>(values_[output.index]);
      if (output.combine != 0) {
        value = compute_primitive(output.combine, 0, GPULIB_INT64,
                                  read(output.operand, position, 0), value);
      }
    }
    write(output.operand, position, 0, value);
    if (output.imaginary >= 0) write(output.operand, position, 1, values_[output.imaginary]);
  }

  const gpulib_program_run& run_;
  const gpulib_program& program_;
  Subspace kept_, reduced_;
  std::vector<int64_t> positions_;
  std::vector<Bits> values_;
};

}  // namespace

void interpret(const gpulib_program_run& run) { Interpreter(run).run(); }

}  // namespace gpulib::host
