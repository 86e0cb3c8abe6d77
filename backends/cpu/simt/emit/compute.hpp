// The pure instructions. The same code serves for scalars and for vectors.
#pragma once

#include "backends/cpu/jit/builder.hpp"
#include "backends/cpu/simt/op.hpp"

namespace gpulib::cpu::simt {

/// An op's inputs, which it reads as whatever types it needs.
class Operands {
 public:
  /// `values` has each register input's value, with `lanes` lanes, and a null for each literal.
  Operands(Builder& builder, const Op& op, Vals values, int lanes)
      : builder_(builder), op_(op), values_(std::move(values)), lanes_(lanes) {}

  size_t size() const { return values_.size(); }
  /// A float for f32 and f64, and otherwise an integer of the type's width.
  Val get(size_t index, Type type) const;
  Val operator[](size_t index) const { return get(index, op_.type); }

 private:
  Builder& builder_;
  const Op& op_;
  Vals values_;
  int lanes_;
};

/// A value for each result.
Vals compute(const Op& op, const Operands& in);

// The parts of `compute`.
Vals compute_integer(const Op& op, const Operands& in);
Vals compute_bits(const Op& op, const Operands& in);
Val compute_floating(const Op& op, const Operands& in);
Val compute_conversion(const Op& op, const Operands& in);
Val compute_video(const Op& op, const Operands& in);

/// By the op's comparison modifier.
Val compare(const Op& op, Val a, Val b, bool is_signed);
/// Clamps a wider integer, taken as signed, to the range of a type of this width.
Val saturate(Val value, int bits, bool is_signed);
/// Part `index` of an integer's parts of this width, from the lowest.
inline Val field(Val value, int index, int bits) {
  return (value.as_integer() >> (index * bits)).resize(bits);
}
/// The inverse of `field`.
Val pack(const Vals& parts);

}  // namespace gpulib::cpu::simt
