// cvt.
#include "backends/cpu/simt/emit/compute.hpp"
#include "backends/cpu/simt/emit/rounding.hpp"

namespace gpulib::cpu::simt {
namespace {

constexpr Format tf32_format{8, 10};

/// Of an element of this type, which may be one of the 8-bit ones that the op names.
Format element_format(const Op& op, Type type) {
  if (type.kind != Type::Kind::other) return format_of(type);
  return op.has("tf32") ? tf32_format : op.has("e4m3x2") ? Format{4, 3, false} : Format{5, 2};
}

bool is_real(Type type) { return type.is_float() || type.kind == Type::Kind::other; }

Val pack_saturated(const Op& op, const Operands& in) {
  const auto name = std::ranges::find_if(op.modifiers, [](std::string_view word) {
    return word.size() <= 3 && (word[0] == 'u' || word[0] == 's') && word != "sat";
  });
  if (name == op.modifiers.end() || name->ends_with("32") || name->ends_with("64"))
    reject(*op.source, "the packed type is missing");
  const int bits = name->ends_with("16") ? 16 : name->back() - '0';
  const auto part = [&](size_t input) {
    return saturate(in.get(input, s32), bits, name->front() == 's') & ((1 << bits) - 1);
  };
  const Val both = part(0) << bits | part(1);
  return bits == 16 ? both : both | in.get(2, u32) << (2 * bits);
}

Val integer_to_integer(const Op& op, Val value) {
  const Type to = op.type, from = op.second_type;
  if (!op.has("sat")) return value.resize(to.bits, from.is_signed());
  const int common = std::max(to.bits, from.bits);
  Val wide = value.resize(common, from.is_signed());
  if (from.is_signed() && to.is_signed()) return saturate(wide, to.bits, true).resize(to.bits);
  if (from.is_signed()) wide = maximum(wide, wide.like(0), true);
  return minimum(wide, wide.like(-1) >> (common - to.bits + to.is_signed())).resize(to.bits);
}

Val float_to_integer(const Op& op, Val value) {
  const Rounding rounding = rounding_of(op);
  const Val whole = (rounding == Rounding::zero ? value : round_to_integer(value, rounding))
                        .to_integer(op.type.bits, op.type.is_signed());
  if (op.second_type != f64 && op.type.bits < 64) return whole;
  return select(is_nan(value), whole.like(1) << (op.type.bits - 1), whole);
}

/// A float or double that rounds to the right result.
Val from_integer(const Op& op, Val value) {
  const bool sign = op.second_type.is_signed();
  const Rounding rounding = rounding_of(op);
  if (rounding == Rounding::nearest && (op.type == f32 || op.type == f64))
    return value.to_float(op.type.bits, sign);
  if (value.bits() < 64) return value.to_float(64, sign);
  const Val high = field(value, 1, 32).to_float(64, sign),
            low = field(value, 0, 32).to_float(64, false);
  return rounded_sum(high * high.like_real(0x1p32), low, op.type == f64 ? rounding : Rounding::odd);
}

Val source_element(const Op& op, const Operands& in, int input, int element) {
  const Type from = op.second_type;
  const Val value = in.get(input, from);
  if (!is_real(from)) return from_integer(op, value);
  if (from.kind == Type::Kind::other)
    return decode(field(value, element, 8), element_format(op, from));
  // On the way to f16, GPUs do not flush, whatever the ISA says.
  const bool to_half = op.type.kind == Type::Kind::floating && op.type.bits == 16;
  return float_element(value, from, element, op.has("ftz") && from == f32 && !to_half);
}

Val to_real(const Op& op, Val value) {
  const bool to_whole = op.has("rni") || op.has("rzi") || op.has("rmi") || op.has("rpi");
  if (to_whole) value = round_to_integer(value, rounding_of(op));
  if (op.has("sat")) value = saturate_unit(value);
  if (op.has("relu")) value = rectify(value);
  if (op.type == f64) return value.to_float(64);
  const Format format = element_format(op, op.type);
  const Val bits =
      encode(value, format, to_whole ? Rounding::nearest : rounding_of(op), op.has("satfinite"));
  if (format == tf32_format) return bits << 13;
  return op.type == f32 && op.has("ftz") ? flush(bits) : bits;
}

}  // namespace

Val compute_conversion(const Op& op, const Operands& in) {
  if (op.has("pack")) return pack_saturated(op, in);
  const Type to = op.type, from = op.second_type;
  if (!is_real(to))
    return is_real(from) ? float_to_integer(op, source_element(op, in, 0, 0))
                         : integer_to_integer(op, in.get(0, from));
  if (to.lanes == 1) return to_real(op, source_element(op, in, 0, 0));
  // Of two operands, the first becomes the upper half.
  const auto half = [&](int i) {
    return to_real(
        op, from.lanes == 2 ? source_element(op, in, 0, i) : source_element(op, in, 1 - i, 0));
  };
  return pack({half(0), half(1)});
}

}  // namespace gpulib::cpu::simt
