// Logic, shifts and bit fields.
#include "backends/cpu/simt/emit/compute.hpp"

namespace gpulib::cpu::simt {
namespace {

namespace intrinsic = llvm::Intrinsic;

// PTX defines shifts by the type's width or more, which LLVM does not.
Val is_within(Val count, int bits) { return less(count, count.like(bits)); }
Val clamped(Val count, int bits) { return minimum(count, count.like(bits - 1)).resize(bits); }
Val shift_left(Val a, Val count) {
  return select(is_within(count, a.bits()), a << clamped(count, a.bits()), a.like(0));
}

Val shift_down(Val a, Val count, bool is_signed) {
  const Val shifted = shift_right(a, clamped(count, a.bits()), is_signed);
  return is_signed ? shifted : select(is_within(count, a.bits()), shifted, a.like(0));
}

Val low_mask(Val like, Val count) { return ~shift_left(like.like(-1), count); }
Val leading_zeros(Val a) { return a.call(intrinsic::ctlz, {a.builder().getFalse()}).resize(32); }

/// The low `count` bits, extended.
Val extend_low(Val a, Val count, bool is_signed) {
  const Val mask = low_mask(a, count);
  if (!is_signed) return a & mask;
  return select(not_equal(a & (mask ^ (mask >> 1)), 0), a | ~mask, a & mask);
}

Val find_highest(const Op& op, Val a) {
  const Val searched = op.type.is_signed() ? select(is_negative(a), ~a, a) : a,
            zeros = leading_zeros(searched);
  return select(equal(searched, 0), zeros.like(-1),
                op.has("shiftamt") ? zeros : zeros.like(a.bits() - 1) - zeros);
}

Val dot_product(const Op& op, const Operands& in) {
  const int terms = op.opcode == Opcode::dp4a ? 4 : 2;
  Val total = in[2];
  for (int i = 0; i < terms; ++i) {
    total = total +
            field(in[0], i, 32 / terms).resize(32, op.type.is_signed()) *
                field(in[1], i + (op.has("hi") ? 2 : 0), 8).resize(32, op.second_type.is_signed());
  }
  return total;
}

Vals lookup_logic(const Op& op, const Operands& in) {
  if (!op.inputs[3].is_integer()) reject(*op.source, "the table must be a constant");
  Val result = in[0].like(0);
  for (int row = 0; row < 8; ++row) {
    const auto term = [&](int input) { return row >> (2 - input) & 1 ? in[input] : ~in[input]; };
    if (op.inputs[3].value >> row & 1) result = result | (term(0) & term(1) & term(2));
  }
  if (in.size() < 5) return {result};
  return {result, op.has("or") ? not_equal(result, 0) | in.get(4, pred)
                               : not_equal(result, 0) & in.get(4, pred)};
}

Val funnel_shift(const Op& op, const Operands& in) {
  const bool left = op.has("l");
  const Val shifted = in[1].call(left ? intrinsic::fshl : intrinsic::fshr, {in[0], in[2]});
  return op.has("clamp") ? select(is_within(in[2], 32), shifted, left ? in[0] : in[1]) : shifted;
}

Val permute_bytes(const Op& op, const Operands& in) {
  // Each mode is four fixed selectors, of which the low bits of c choose one.
  constexpr std::pair<std::string_view, uint64_t> modes[] = {
      {"f4e", 0x6543'5432'4321'3210}, {"b4e", 0x0123'7012'6701'5670},
      {"rc8", 0x3333'2222'1111'0000}, {"ecl", 0x3333'3222'3211'3210},
      {"ecr", 0x3210'2210'1110'0000}, {"rc16", 0x3232'1010'3232'1010}};
  Val selectors = in[2];
  for (const auto& [name, table] : modes) {
    if (op.has(name))
      selectors = (selectors.resize(64).like(static_cast<int64_t>(table)) >>
                   (selectors & 3).resize(64) * 16)
                      .resize(32);
  }
  Val result = selectors.like(0);
  for (int i = 0; i < 4; ++i) {
    const Val selector = selectors >> (4 * i);
    const Val byte = select(not_equal(selector & 4, 0), in[1], in[0]) >> (selector & 3) * 8 & 0xFF;
    result = result | select(not_equal(selector & 8, 0), (byte >> 7) * 0xFF, byte) << (8 * i);
  }
  return result;
}

}  // namespace

Vals compute_bits(const Op& op, const Operands& in) {
  const bool sign = op.type.is_signed();
  const Val a = in[0];
  const auto byte = [&](size_t input) { return in.get(input, u32) & 0xFF; };
  const auto amount = [&](size_t input) { return op.has("wrap") ? in[input] & 31 : in[input]; };
  switch (op.opcode) {
    case Opcode::bit_and: return {a & in[1]};
    case Opcode::bit_or: return {a | in[1]};
    case Opcode::bit_xor: return {a ^ in[1]};
    case Opcode::bit_not: return {~a};
    case Opcode::cnot: return {equal(a, 0).resize(a.bits())};
    case Opcode::shl: return {shift_left(a, in.get(1, u32))};
    case Opcode::shr: return {shift_down(a, in.get(1, u32), sign)};
    case Opcode::shf: return {funnel_shift(op, in)};
    case Opcode::popc: return {a.call(intrinsic::ctpop).resize(32)};
    case Opcode::clz: return {leading_zeros(a)};
    case Opcode::bfind: return {find_highest(op, a)};
    case Opcode::brev: return {a.call(intrinsic::bitreverse)};
    case Opcode::bfe: return {extend_low(shift_down(a, byte(1), sign), byte(2), sign)};
    case Opcode::bfi: {
      const Val mask = shift_left(low_mask(a, byte(3)), byte(2));
      return {(in[1] & ~mask) | (shift_left(a, byte(2)) & mask)};
    }
    case Opcode::szext: return {extend_low(a, amount(1), sign)};
    case Opcode::bmsk: return {shift_left(low_mask(a, amount(1)), amount(0))};
    case Opcode::lop3: return lookup_logic(op, in);
    case Opcode::prmt: return {permute_bytes(op, in)};
    default: return {dot_product(op, in)};
  }
}

}  // namespace gpulib::cpu::simt
