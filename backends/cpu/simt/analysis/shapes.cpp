// Whatever a result's shape, its bases are what the op gives for the bases of its inputs. So the
// rules here only say how the other lanes differ from those.
#include <algorithm>
#include <bit>

#include "backends/cpu/simt/analysis/plan.hpp"
#include "core/base/numbers.hpp"

namespace gpulib::cpu::simt {
namespace {

using Form = Shape::Form;
constexpr int64_t max_step = int64_t{1} << 24;
constexpr int max_invariant_depth = 16;

const Shape varying{.form = Form::varying};

int trailing_zeros(int64_t value) { return std::countr_zero(static_cast<uint64_t>(value)); }
int64_t truncated(uint64_t value, int bits) {
  return static_cast<int64_t>(value << (64 - bits)) >> (64 - bits);
}
Shape constant(int64_t value) {
  return {.form = Form::uniform, .zeros = trailing_zeros(value), .constant = value};
}

Shape meet(Shape a, const Shape& b) {
  if (a.form == Form::unset) return b;
  if (a.constant != b.constant) a.constant.reset();
  a.zeros = std::min(a.zeros, b.zeros);
  if (a.is_constant_in_rows() && b.is_constant_in_rows()) {
    a.form = std::max(a.form, b.form);
    return a;
  }
  return a.form == b.form && a.stride == b.stride && a.scale == b.scale && a.flip == b.flip &&
                 a.is_signed == b.is_signed
             ? a
             : varying;
}

Shape sum(Shape a, Shape b, int bits) {
  if (a.form < b.form) std::swap(a, b);
  if (a.constant && b.constant)
    return constant(truncated(static_cast<uint64_t>(*a.constant) + *b.constant, bits));
  a.constant.reset();
  a.zeros = std::min(a.zeros, b.zeros);
  if (b.form == Form::uniform || (a.form == Form::widened && b.is_constant_in_rows())) return a;
  if (a.form != Form::linear || (a.stride != 0 && b.stride != 0 && a.flip != b.flip))
    return varying;
  a.stride += b.stride;
  a.flip = a.stride == 0 ? 0 : a.flip | b.flip;
  return a;
}

Shape product(Shape a, Shape b, int bits) {
  if (a.constant) std::swap(a, b);
  if (a.constant)
    return constant(truncated(static_cast<uint64_t>(*a.constant) * *b.constant, bits));
  a.zeros = std::min(a.zeros + b.zeros, 64);
  if (a.is_constant_in_rows() && b.is_constant_in_rows())
    return {.form = std::max(a.form, b.form), .zeros = a.zeros};
  if (!b.constant || *b.constant == 0 || *b.constant > max_step || *b.constant < -max_step)
    return varying;
  (a.form == Form::linear ? a.stride : a.scale) *= *b.constant;
  return a;
}

/// The low bits in which the lanes of a row differ, if their base is aligned.
int row_bits(const Shape& shape, int row_lanes) {
  return std::bit_width(static_cast<uint64_t>(shape.lane_step()) * (row_lanes - 1));
}

Shape widen(Shape a, bool is_signed, int row_lanes) {
  if (a.constant) return constant(is_signed ? *a.constant : static_cast<uint32_t>(*a.constant));
  if (a.is_constant_in_rows()) return a;
  const bool cannot_wrap = a.stride > 0 && a.zeros >= row_bits(a, row_lanes);
  return {.form = a.form == Form::linear ? Form::widened : Form::indexed,
          .is_signed = is_signed,
          .zeros = cannot_wrap ? a.zeros : 0,
          .flip = a.flip,
          .stride = a.stride,
          .scale = 1};
}

class ShapeFinder {
 public:
  explicit ShapeFinder(Plan& plan)
      : plan_(plan),
        geometry_(plan.geometry),
        forced_(plan.registers.size()),
        definitions_(plan.registers.size()) {
    each_op([&](const Op& op) {
      for (const int reg : op.results) {
        if (reg >= 0) ++definitions_[reg];
      }
    });
    forced_[Graph::exchange32] = forced_[Graph::exchange64] = true;
  }

  void find() {
    for (Plan::Stop& stop : plan_.stops) stop.is_join = false;
    if (geometry_.lanes == 1) {
      for (Plan::Register& reg : plan_.registers) reg.shape = {.form = Form::uniform};
      return find_invariants();
    }
    // Starting again, instead of refining, lets a pointer be indexed once its index is known to
    // vary.
    for (bool again = true; std::exchange(again, false);) {
      propagate();
      find_invariants();
      const auto force = [&](int reg) { again |= !std::exchange(forced_[reg], true); };
      for (const int reg : find_divergent_registers(plan_)) {
        if (!plan_.registers[reg].invariant && plan_.shape(reg).form != Form::varying) force(reg);
      }
      for (int reg = 0; reg < std::ssize(forced_); ++reg) {
        if (definitions_[reg] > 1 && plan_.shape(reg).form == Form::varying && bits_of(reg) == 32)
          force(reg);
      }
    }
  }

 private:
  template <typename Visit>
  void each_op(Visit visit) const {
    for (const Block& block : plan_.graph.blocks) std::ranges::for_each(block.ops, visit);
  }

  int bits_of(int reg) const { return plan_.graph.registers[reg].bits; }
  bool is_integer_register(int reg, int bits) const {
    return bits_of(reg) == bits && !plan_.graph.registers[reg].is_float();
  }

  void propagate() {
    for (size_t reg = 0; reg < forced_.size(); ++reg)
      plan_.registers[reg].shape = forced_[reg] || definitions_[reg] == 0 ? varying : Shape();
    for (bool changed = true; std::exchange(changed, false);) {
      each_op([&](const Op& op) { changed |= update(op); });
      // What is still unset is defined only in terms of itself.
      for (const int reg : plan_.crossing_registers) {
        if (changed || plan_.shape(reg).form != Form::unset) continue;
        plan_.registers[reg].shape = varying;
        changed = true;
      }
    }
  }

  bool update(const Op& op) {
    bool follows = op.opcode == Opcode::special && op.special == Special::tid_x;
    follows |= op.opcode == Opcode::special && op.special == Special::laneid;
    bool follows_data = op.opcode >= Opcode::ld || op.type.is_float() || op.second_type.is_float();
    for (size_t i = 0; i < op.inputs.size(); ++i) {
      const int reg = op.inputs[i].reg;
      if (reg < 0) continue;
      if (plan_.shape(reg).form == Form::unset) return false;
      // A multiple that is not known is seldom 1.
      const bool is_spread = (op.opcode == Opcode::mul || op.opcode == Opcode::mad) && i < 2 &&
                             !input(op, 1 - i, op.type.bits).constant;
      follows |= op.is_pure() && plan_.registers[reg].follows_threads && !is_spread;
      follows_data |= plan_.registers[reg].follows_data;
    }
    const Shape computed = tidy(result_shape(op));
    bool changed = false;
    for (const int reg : op.results) {
      if (reg < 0) continue;
      Plan::Register& target = plan_.registers[reg];
      Shape given = computed;
      if (!is_integer_register(reg, result_bits(op)))
        given = computed.form == Form::uniform ? Shape{.form = Form::uniform} : varying;
      const Shape merged = meet(target.shape, given);
      changed |= merged != target.shape || (follows && !target.follows_threads) ||
                 (follows_data && !target.follows_data);
      target.shape = merged;
      target.follows_threads |= follows;
      target.follows_data |= follows_data;
    }
    return changed;
  }

  static int result_bits(const Op& op) {
    return op.opcode == Opcode::setp ? 0 : op.type.bits * (op.has("wide") ? 2 : 1);
  }

  Shape tidy(Shape shape) const {
    if (shape.form == Form::varying || std::abs(shape.stride) > max_step ||
        std::abs(shape.scale) > max_step)
      return varying;
    if (shape.form == Form::linear && shape.stride == 0 && geometry_.rows() == 1)
      shape.form = Form::uniform;
    return shape;
  }

  /// Input i, read as an integer of this many bits.
  Shape input(const Op& op, size_t i, int bits) const {
    const Input& given = op.inputs[i];
    if (given.reg < 0)
      return given.is_integer() ? constant(truncated(given.value, bits))
                                : Shape{.form = Form::uniform};
    const Shape& shape = plan_.shape(given.reg);
    if (is_integer_register(given.reg, bits) && !given.negated && given.selector.empty())
      return shape;
    return shape.is_constant_in_rows() ? Shape{.form = shape.form} : varying;
  }

  /// Input i, extended from 32 bits. The low half of a wider register cannot serve as an index.
  Shape widened_input(const Op& op, size_t i, bool is_signed) const {
    const Shape narrow = input(op, i, 32);
    const int reg = op.inputs[i].reg;
    if (reg >= 0 && bits_of(reg) != 32 && !narrow.is_constant_in_rows()) return varying;
    return widen(narrow, is_signed, geometry_.row_lanes);
  }

  Shape special_shape(Special which) const {
    const int row_zeros = trailing_zeros(geometry_.row_lanes);
    const Shape by_row = geometry_.has_linear_rows() ? Shape{.form = Form::linear} : varying;
    const bool rows_in_warps = geometry_.row_lanes <= warp_size;
    if (which == Special::tid_x)
      return geometry_.has_linear_rows()
                 ? Shape{.form = Form::linear, .zeros = row_zeros, .stride = 1}
                 : varying;
    if (which == Special::tid_y || which == Special::tid_z) return by_row;
    if (which == Special::laneid)
      return rows_in_warps ? Shape{.form = Form::linear, .zeros = row_zeros, .stride = 1} : varying;
    if (which == Special::warpid) return rows_in_warps ? Shape{.form = Form::linear} : varying;
    return which >= Special::lanemask_eq && which <= Special::lanemask_gt
               ? varying
               : Shape{.form = Form::uniform};
  }

  Shape result_shape(const Op& op) const {
    if (op.opcode == Opcode::special) return special_shape(op.special);
    if (op.opcode == Opcode::parameter) return {.form = Form::uniform};
    if (op.opcode == Opcode::ld && plan_.loads_by_row(op))
      return {.form = plan_.shape(op.inputs[0].reg).form};
    if (!op.is_pure()) return varying;

    const bool plain_integers = !op.type.is_float() && !op.second_type.is_float() &&
                                op.type.lanes == 1 && op.type.bits >= 16 &&
                                op.results.size() == 1 && !op.has("sat") && !op.has("pack") &&
                                op.opcode != Opcode::setp;
    Shape shape = plain_integers && !op.has("hi") ? tidy(integer_shape(op)) : varying;
    if (shape.form != Form::varying) return shape;
    Form widest = Form::uniform;
    for (const Input& given : op.inputs) {
      if (given.reg >= 0)
        widest = std::max(widest, plan_.shape(given.reg).is_constant_in_rows()
                                      ? plan_.shape(given.reg).form
                                      : Form::varying);
    }
    return widest == Form::uniform || (widest == Form::linear && plain_integers)
               ? Shape{.form = widest}
               : varying;
  }

  Shape integer_shape(const Op& op) const {
    const int bits = op.type.bits, wide = result_bits(op);
    const auto operand = [&](size_t i) { return input(op, i, bits); };
    const auto factor = [&](size_t i) {
      return wide == bits ? operand(i)
             : bits == 32 ? widened_input(op, i, op.type.is_signed())
                          : varying;
    };
    const auto negative = [&](const Shape& shape) {
      return tidy(product(shape, constant(-1), bits));
    };
    switch (op.opcode) {
      case Opcode::mov: return op.inputs.size() == 1 ? operand(0) : varying;
      case Opcode::add: return sum(operand(0), operand(1), bits);
      case Opcode::sub: return sum(operand(0), negative(operand(1)), bits);
      case Opcode::neg: return negative(operand(0));
      case Opcode::bit_not: return sum(negative(operand(0)), constant(-1), bits);
      case Opcode::mul: return product(factor(0), factor(1), wide);
      case Opcode::mad:
        return sum(tidy(product(factor(0), factor(1), wide)), input(op, 2, wide), wide);
      case Opcode::cvt: return conversion_shape(op);
      case Opcode::shl: {
        const auto count = input(op, 1, 32).constant;
        return count && *count >= 0 && *count < std::min(bits, 32)
                   ? product(operand(0), constant(int64_t{1} << *count), bits)
                   : varying;
      }
      case Opcode::shr:
      case Opcode::bit_and:
      case Opcode::bit_or:
      case Opcode::bit_xor:
        return bit_field_shape(op.opcode, operand(0),
                               input(op, 1, op.opcode == Opcode::shr ? 32 : bits).constant);
      default: return varying;
    }
  }

  Shape conversion_shape(const Op& op) const {
    const Shape source = input(op, 0, op.second_type.bits);
    if (op.second_type.bits == 32 && op.type.bits == 64)
      return widened_input(op, 0, op.second_type.is_signed());
    if (op.second_type.bits == op.type.bits) return source;
    const bool narrows =
        op.second_type.bits == 64 && op.type.bits == 32 && source.form == Form::widened;
    return narrows ? Shape{.form = Form::linear,
                           .flip = source.flip,
                           .stride = source.stride * source.scale}
                   : varying;
  }

  /// Where a base is aligned, the lanes of a row differ only in some low bits, which a constant may
  /// miss or cover.
  Shape bit_field_shape(Opcode opcode, Shape a, std::optional<int64_t> operand) const {
    if (a.lane_step() <= 0 || a.flip != 0 || !operand) return varying;
    const int64_t c = *operand;
    const int width = row_bits(a, geometry_.row_lanes);
    const bool aligned = a.zeros >= width;
    if (opcode == Opcode::bit_xor && aligned && std::has_single_bit<uint64_t>(a.lane_step())) {
      a.flip = static_cast<int>((c & low_bits(width)) / a.lane_step());
      a.zeros = std::min(a.zeros, trailing_zeros(c));
      return a;
    }
    if (a.form != Form::linear) return varying;
    const uint64_t changing = (aligned ? low_bits(width) : ~0ULL) &
                              ~low_bits(std::min(a.zeros, trailing_zeros(a.stride)));
    if (opcode == Opcode::shr) return aligned && c >= width ? Shape{.form = Form::linear} : varying;
    if (opcode == Opcode::bit_and) {
      if ((c & changing) == 0) return {.form = Form::linear, .zeros = trailing_zeros(c)};
      return (c & changing) == changing ? a : varying;
    }
    a.zeros = std::min(a.zeros, trailing_zeros(c));
    return (c & changing) == 0 ? a : varying;
  }

  void find_invariants() {
    std::vector<int> depth(plan_.registers.size());
    for (Plan::Register& reg : plan_.registers) reg.invariant = nullptr;
    each_op([&](const Op& op) {
      const bool cheap = op.is_pure() && (op.opcode == Opcode::mov || !op.type.is_float()) &&
                         op.opcode != Opcode::div && op.opcode != Opcode::rem;
      const bool given = op.opcode == Opcode::parameter ||
                         (op.opcode == Opcode::special && op.special < Special::clock);
      if ((!cheap && !given) || op.results.size() != 1 || op.results[0] < 0) return;
      const int reg = op.results[0];
      if (definitions_[reg] != 1 || plan_.shape(reg).has_vector()) return;
      for (const Input& input : op.inputs) {
        if (input.reg < 0) continue;
        if (!plan_.registers[input.reg].invariant) return;
        depth[reg] = std::max(depth[reg], depth[input.reg] + 1);
      }
      if (depth[reg] <= max_invariant_depth) plan_.registers[reg].invariant = &op;
    });
  }

  Plan& plan_;
  const Geometry& geometry_;
  std::vector<char> forced_;
  std::vector<int> definitions_;
};

}  // namespace

void find_shapes(Plan& plan) { ShapeFinder(plan).find(); }

size_t index_source(const Plan& plan, const Op& op) {
  return std::ranges::find_if(op.inputs,
                              [&](const Input& input) {
                                return input.reg >= 0 &&
                                       !plan.shape(input.reg).is_constant_in_rows();
                              }) -
         op.inputs.begin();
}

}  // namespace gpulib::cpu::simt
