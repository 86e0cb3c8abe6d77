// The video instructions, which work on selected parts of their operands, in more than 32 bits.
// GPUs now emulate the scalar ones, and not quite as the ISA describes them. This follows the GPU.
#include "backends/cpu/simt/emit/compute.hpp"

namespace gpulib::cpu::simt {
namespace {

/// vset names only its sources' types.
struct Types {
  explicit Types(const Op& op)
      : compares(op.source->opcode.starts_with("vset")),
        result(op.type.is_signed()),
        a((compares ? op.type : op.second_type).is_signed()),
        b((compares ? op.second_type : op.third_type).is_signed()) {}
  bool compares, result, a, b;
};

/// A selector is a letter for the width and then digits, from the highest part to the lowest.
int part_bits(std::string_view selector) {
  return selector.empty() ? 32 : selector[0] == 'b' ? 8 : 16;
}

int part_index(const Op& op, std::string_view selector, int position, int limit) {
  const int index =
      position + 1 < std::ssize(selector) ? selector[selector.size() - 1 - position] - '0' : -1;
  if (index < 0 || index >= limit)
    reject(*op.source, text(".{} is not a valid selector", selector));
  return index;
}

Val selected(const Op& op, const Operands& in, size_t input, bool is_signed) {
  const std::string_view selector = op.inputs[input].selector;
  const int bits = part_bits(selector);
  return field(in.get(input, u32), bits == 32 ? 0 : part_index(op, selector, 0, 32 / bits), bits)
      .resize(64, is_signed);
}

Val primary(const Op& op, Val a, Val b) {
  const std::string_view name = op.source->opcode;
  if (name.starts_with("vadd")) return a + b;
  if (name.starts_with("vsub")) return a - b;
  if (name.starts_with("vabsdiff")) return magnitude(a - b);
  if (name.starts_with("vmin")) return minimum(a, b, true);
  if (name.starts_with("vmax")) return maximum(a, b, true);
  if (name.starts_with("vavrg"))
    return shift_right(a + b + (~is_negative(a + b)).resize(a.bits()), a.like(1), true);
  if (name.starts_with("vset")) return compare(op, a, b, true).resize(a.bits());
  const Val count = op.has("clamp") ? minimum(b, b.like(32)) : b & 31;
  return name == "vshl" ? a << count : shift_right(a, count, true);
}

Val saturate_scalar(const Op& op, Val value, int bits, bool is_signed) {
  if (op.source->opcode.starts_with("vsh")) {
    const Val low_34_bits = shift_right(value << 30, value.like(30), true);
    return saturate(low_34_bits, is_signed ? bits : 32, is_signed);
  }
  if (bits < 32) return minimum(value, value.like((1 << (bits - is_signed)) - 1));
  return is_signed ? saturate(value, bits, true) : maximum(value, value.like(0), true);
}

Val scalar_video(const Op& op, const Operands& in) {
  const Types types(op);
  const std::string_view target = op.source->operands[0].selector;
  const int bits = part_bits(target);
  Val result = primary(op, selected(op, in, 0, types.a), selected(op, in, 1, types.b));
  if (op.has("sat")) result = saturate_scalar(op, result, bits, types.result);
  if (in.size() < 3) return result.resize(32);
  const Val c = in.get(2, u32).resize(64, types.result);
  if (op.has("add")) return (result + c).resize(32);
  if (op.has("min") || op.has("max"))
    return (op.has("min") ? minimum(result, c, types.result) : maximum(result, c, types.result))
        .resize(32);
  if (bits == 32) return result.resize(32);
  const int shift = bits * part_index(op, target, 0, 32 / bits);
  const int64_t mask = ((int64_t{1} << bits) - 1) << shift;
  return (((target == "h1" ? result : result << shift) & mask) | (c & ~mask)).resize(32);
}

Val simd_video(const Op& op, const Operands& in, int parts) {
  const Types types(op);
  const int bits = 32 / parts;
  const std::string_view target = op.source->operands[0].selector;
  const auto source = [&](int input, int position, bool is_signed) {
    const std::string_view selector = op.inputs[input].selector;
    const int index =
        selector.empty() ? input * parts + position : part_index(op, selector, position, 2 * parts);
    return field(in.get(index / parts, u32), index % parts, bits).resize(32, is_signed);
  };
  Val result = in.get(2, u32);
  for (int i = 0; i < parts; ++i) {
    if (!target.empty() && !target.contains(static_cast<char>('0' + i))) continue;
    Val part = primary(op, source(0, i, types.a), source(1, i, types.b));
    if (op.has("sat")) part = saturate(part, bits, types.result);
    const int64_t mask = ((int64_t{1} << bits) - 1) << (i * bits);
    result = op.has("add") ? result + part : (result & ~mask) | (part << (i * bits) & mask);
  }
  return result;
}

Val multiply_add(const Op& op, const Operands& in) {
  const Types types(op);
  const bool negate_product = op.inputs[0].negated != op.inputs[1].negated,
             negate_c = op.inputs[2].negated;
  const bool is_signed = types.a || types.b || negate_product || negate_c;
  const auto factor = [&](size_t input, bool extends) {
    return selected(op, in, input, extends).resize(32).resize(64, true);
  };
  const Val product = factor(0, types.a) * factor(1, types.b);
  const Val c = in.get(2, u32).resize(64, true);
  Val result = (negate_product ? -product : product) + (negate_c ? -c : c) + int{op.has("po")};
  result = shift_right(result,
                       result.like(op.has("shr7")    ? 7
                                   : op.has("shr15") ? 15
                                                     : 0),
                       is_signed);
  return (op.has("sat") ? saturate(result, 32, is_signed) : result).resize(32);
}

}  // namespace

Val compute_video(const Op& op, const Operands& in) {
  if (op.opcode == Opcode::vmad) return multiply_add(op, in);
  return op.opcode == Opcode::video ? scalar_video(op, in)
                                    : simd_video(op, in, op.opcode == Opcode::video2 ? 2 : 4);
}

}  // namespace gpulib::cpu::simt
