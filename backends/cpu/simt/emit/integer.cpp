// Integer arithmetic.
#include "backends/cpu/simt/emit/compute.hpp"

namespace gpulib::cpu::simt {
namespace {

Val multiply(const Op& op, Val a, Val b) {
  const bool sign = op.type.is_signed();
  if (op.opcode == Opcode::mul24 || op.opcode == Opcode::mad24) {
    const auto low24 = [&](Val x) { return shift_right(x << 8, x.like(8), sign).resize(64, sign); };
    return (low24(a) * low24(b) >> (op.has("hi") ? 16 : 0)).resize(32);
  }
  if (!op.has("hi") && !op.has("wide")) return a * b;
  const int bits = a.bits();
  if (bits == 64 && op.has("wide")) reject(*op.source, "there is no wider type");
  if (bits == 64 && a.is_vector()) {
    // By halves, since no vector instruction gives the high 64 bits of a product.
    const Val a0 = a & 0xFFFFFFFF, a1 = a >> 32, b0 = b & 0xFFFFFFFF, b1 = b >> 32;
    const Val first = a1 * b0 + (a0 * b0 >> 32), second = a0 * b1 + (first & 0xFFFFFFFF);
    const Val high = a1 * b1 + (first >> 32) + (second >> 32);
    return sign ? high - select(is_negative(a), b, b.like(0)) - select(is_negative(b), a, a.like(0))
                : high;
  }
  const Val product = a.resize(2 * bits, sign) * b.resize(2 * bits, sign);
  return op.has("wide") ? product : field(product, 1, bits);
}

/// a + b or a - b, with whatever carries and saturation the op has. The second result is the carry
/// or borrow.
Vals accumulate(const Op& op, const Operands& in, Val a, Val b, bool subtract) {
  if (op.has("sat"))
    return {saturate(subtract ? a.resize(64, true) - b.resize(64, true)
                              : a.resize(64, true) + b.resize(64, true),
                     32, true)
                .resize(32)};
  const auto step = [&](Val x, Val y) {
    return subtract ? std::pair(x - y, less(x, y)) : std::pair(x + y, less(x + y, x));
  };
  const bool carries_in = op.opcode >= Opcode::addc && op.opcode <= Opcode::madc;
  if (!carries_in && !op.has("cc")) return {subtract ? a - b : a + b};
  const auto [partial, first_carry] = step(a, b);
  if (!carries_in) return {partial, first_carry};
  const auto [total, second_carry] = step(partial, in.get(in.size() - 1, pred).resize(a.bits()));
  return {total, first_carry | second_carry};
}

Val extreme(const Op& op, Val a, Val b) {
  const bool sign = op.type.is_signed();
  const Val result = op.opcode == Opcode::min ? minimum(a, b, sign) : maximum(a, b, sign);
  return op.has("relu") ? maximum(result, result.like(0), true) : result;
}

}  // namespace

Vals compute_integer(const Op& op, const Operands& in) {
  const bool sign = op.type.is_signed();
  const Val a = in[0];
  if (op.type.lanes == 2) {
    Vals halves;
    for (const int i : {0, 1}) {
      const Val x = field(a, i, 16), y = field(in[1], i, 16);
      halves.push_back(op.opcode == Opcode::add ? x + y : extreme(op, x, y));
    }
    return {pack(halves)};
  }
  switch (op.opcode) {
    case Opcode::add:
    case Opcode::addc: return accumulate(op, in, a, in[1], false);
    case Opcode::sub:
    case Opcode::subc: return accumulate(op, in, a, in[1], true);
    case Opcode::mul:
    case Opcode::mul24: return {multiply(op, a, in[1])};
    case Opcode::mad:
    case Opcode::madc:
    case Opcode::mad24: {
      const Val product = multiply(op, a, in[1]);
      return accumulate(op, in, product,
                        in.get(2, {op.type.kind, static_cast<uint8_t>(product.bits())}), false);
    }
    // The ISA leaves division by zero open. All ones is what GPUs give.
    case Opcode::div:
    case Opcode::rem:
      return {
          select(equal(in[1], 0), a.like(-1), divide(a, in[1], sign, op.opcode == Opcode::rem))};
    case Opcode::abs: return {magnitude(a)};
    case Opcode::neg: return {-a};
    case Opcode::sad: return {in[2] + maximum(a, in[1], sign) - minimum(a, in[1], sign)};
    default: return {extreme(op, a, in[1])};
  }
}

}  // namespace gpulib::cpu::simt
