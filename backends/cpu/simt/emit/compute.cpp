// Moves, comparisons and selection, and the dispatch to the other kinds of instruction.
#include "backends/cpu/simt/emit/compute.hpp"

#include "backends/cpu/simt/emit/rounding.hpp"
#include "core/ptx/declarations.hpp"

namespace gpulib::cpu::simt {
namespace {

Vals compute_move(const Op& op, const Operands& in) {
  Vals values;
  if (op.has("v2") || op.has("v4") || (in.size() == 1 && op.results.size() == 1)) {
    for (size_t i = 0; i < in.size(); ++i) values.push_back(in[i]);
    return values;
  }
  const auto parts = static_cast<int>(std::max(in.size(), op.results.size()));
  if (op.type.bits < 8 * parts || parts == 3) reject(*op.source, "the parts do not fit the type");
  const Type part{Type::Kind::bits, static_cast<uint8_t>(op.type.bits / parts)};
  for (int i = 0; i < parts; ++i)
    values.push_back(in.size() == 1 ? field(in[0], i, part.bits) : in.get(i, part));
  return in.size() == 1 ? values : Vals{pack(values)};
}

/// One comparison for each packed element.
Vals compare_elements(const Op& op, const Operands& in, Type type) {
  Vals flags;
  for (int i = 0; i < type.lanes; ++i) {
    const auto element = [&](size_t input) {
      return type.is_float() ? float_element(in.get(input, type), type, i, op.has("ftz"))
                             : in.get(input, type);
    };
    flags.push_back(compare(op, element(0), element(1), type.is_signed()));
  }
  return flags;
}

Val with_predicate(const Op& op, const Operands& in, Val flag) {
  if (in.size() < 3) return flag;
  const Val other = in.get(2, pred);
  return op.has("and") ? flag & other : op.has("or") ? flag | other : flag ^ other;
}

Vals compute_setp(const Op& op, const Operands& in) {
  const Vals flags = compare_elements(op, in, op.type);
  return {with_predicate(op, in, flags[0]),
          with_predicate(op, in, flags.size() == 2 ? flags[1] : ~flags[0])};
}

Val compute_set(const Op& op, const Operands& in) {
  const int bits = op.type.bits / op.second_type.lanes;
  const int64_t truth = !op.type.is_float()                  ? -1
                        : op.type.kind == Type::Kind::bfloat ? 0x3F80
                        : bits == 16                         ? 0x3C00
                                                             : 0x3F800000;
  Vals parts;
  for (const Val flag : compare_elements(op, in, op.second_type))
    parts.push_back(with_predicate(op, in, flag).resize(bits, true) & truth);
  return pack(parts);
}

Val compute_slct(const Op& op, const Operands& in) {
  Val sign = in.get(2, op.second_type);
  if (sign.is_float() && op.has("ftz")) sign = flush(sign);
  return select(less_equal(sign.like(0), sign, true), in[0], in[1]);
}

}  // namespace

Val Operands::get(size_t index, Type type) const {
  if (index >= values_.size()) reject(*op_.source, "an operand is missing");
  const Input& input = op_.inputs[index];
  Val value = values_[index];
  if (!value) {
    const uint64_t bits = ptx::literal_bits({.kind = input.literal, .value = input.value}, type);
    value =
        builder_.integer(64, type == pred ? bits != 0 : static_cast<int64_t>(bits)).splat(lanes_);
  }
  const bool wants_float = type == f32 || type == f64;
  if (value.bits() != type.bits || value.is_float() != wants_float) value = value.resize(type.bits);
  if (input.negated && type == pred) value = ~value;
  return wants_float ? value.as_float() : value;
}

Val compare(const Op& op, Val a, Val b, bool is_signed) {
  using P = llvm::CmpInst;
  struct Comparison {
    std::string_view name;
    P::Predicate on_floats, on_unsigned;
  };
  static constexpr Comparison comparisons[] = {
      {"eq", P::FCMP_OEQ, P::ICMP_EQ},   {"ne", P::FCMP_ONE, P::ICMP_NE},
      {"lt", P::FCMP_OLT, P::ICMP_ULT},  {"le", P::FCMP_OLE, P::ICMP_ULE},
      {"gt", P::FCMP_OGT, P::ICMP_UGT},  {"ge", P::FCMP_OGE, P::ICMP_UGE},
      {"lo", P::FCMP_OLT, P::ICMP_ULT},  {"ls", P::FCMP_OLE, P::ICMP_ULE},
      {"hi", P::FCMP_OGT, P::ICMP_UGT},  {"hs", P::FCMP_OGE, P::ICMP_UGE},
      {"equ", P::FCMP_UEQ, P::ICMP_EQ},  {"neu", P::FCMP_UNE, P::ICMP_NE},
      {"ltu", P::FCMP_ULT, P::ICMP_ULT}, {"leu", P::FCMP_ULE, P::ICMP_ULE},
      {"gtu", P::FCMP_UGT, P::ICMP_UGT}, {"geu", P::FCMP_UGE, P::ICMP_UGE},
      {"num", P::FCMP_ORD, P::ICMP_EQ},  {"nan", P::FCMP_UNO, P::ICMP_NE}};
  for (const auto& [name, on_floats, on_unsigned] : comparisons) {
    if (!op.has(name)) continue;
    const bool ordered_signed = is_signed && P::isUnsigned(on_unsigned);
    return a.compare(a.is_float()     ? on_floats
                     : ordered_signed ? llvm::ICmpInst::getSignedPredicate(on_unsigned)
                                      : on_unsigned,
                     b);
  }
  reject(*op.source, "the comparison is missing");
}

Val saturate(Val value, int bits, bool is_signed) {
  const Val highest = value.like(-1) >> (value.bits() - bits + is_signed);
  return minimum(maximum(value, is_signed ? ~highest : value.like(0), true), highest, true);
}

Val pack(const Vals& parts) {
  const int bits = parts[0].bits(), total = bits * static_cast<int>(parts.size());
  Val packed = parts[0].resize(total);
  for (int i = 1; i < std::ssize(parts); ++i)
    packed = packed | parts[i].resize(total) << (i * bits);
  return packed;
}

Vals compute(const Op& op, const Operands& in) {
  switch (op.opcode) {
    case Opcode::mov: return compute_move(op, in);
    case Opcode::setp: return compute_setp(op, in);
    case Opcode::set: return {compute_set(op, in)};
    case Opcode::selp: return {select(in.get(2, pred), in[0], in[1])};
    case Opcode::slct: return {compute_slct(op, in)};
    case Opcode::cvt: return {compute_conversion(op, in)};
    default: break;
  }
  if (op.opcode >= Opcode::video) return {compute_video(op, in)};
  if (op.type.is_float()) return {compute_floating(op, in)};
  return op.opcode <= Opcode::rem ? compute_integer(op, in) : compute_bits(op, in);
}

}  // namespace gpulib::cpu::simt
