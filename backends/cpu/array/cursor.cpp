// Gather and scatter instructions lose to scalar accesses on many processors, so lasting code has
// none.
#include "backends/cpu/array/cursor.hpp"

#include "backends/cpu/array/primitives.hpp"

namespace gpulib::cpu {

Cursor::Cursor(Val operand, DType type, Step step, int lanes)
    : b_(operand.builder()),
      type_(type),
      step_(step),
      lanes_(lanes),
      memory_type_(value_type(b_, type == GPULIB_BOOL ? GPULIB_UINT8 : real_type(type))) {
  const auto field = [&](int64_t at) { return b_.load(b_.getInt64Ty(), b_.offset(operand, at)); };
  start_ = field(offsetof(PatchOperand, start));
  row_stride_ = field(offsetof(PatchOperand, row_stride));
  column_stride_ = field(offsetof(PatchOperand, column_stride));
  bytes_ahead_ = field(offsetof(PatchOperand, bytes_ahead));
}

void Cursor::move_to(Val row, Val column) { first_ = row * row_stride_ + column * stride(); }

Val Cursor::stride() const {
  if (step_ == Step::general) return column_stride_;
  return start_.like(is_packed(step_) ? 1 : static_cast<int>(step_));
}

Val Cursor::address(Val position, int part) const {
  const Val element = position * part_count() + part;
  return b_.wrap(
      b_.CreateGEP(memory_type_, b_.pointer(start_), static_cast<llvm::Value*>(element)));
}

Val Cursor::positions() const {
  const Val lane = b_.constants(64, lanes_, [](int i) { return i; });
  return first_.splat(lanes_) + lane * stride().splat(lanes_);
}

Val Cursor::whole(const Vals& parts) const { return to_memory(interleave(parts)); }

/// For contiguous data, which has the parts of each element side by side.
Val Cursor::part_mask(Val mask) const { return mask ? interleave(Vals(part_count(), mask)) : mask; }

Val Cursor::load_lanes(int part, const std::function<Val(int)>& position) const {
  Val result = b_.wrap(llvm::PoisonValue::get(Builder::vector_of(memory_type_, lanes_)));
  for (int lane = 0; lane < lanes_; ++lane) {
    result = b_.wrap(
        b_.CreateInsertElement(result, b_.load(memory_type_, address(position(lane), part)), lane));
  }
  return result;
}

/// Whole vectors from the first element to the last, and a shuffle.
Val Cursor::load_shuffled(int stride) const {
  const int reach = std::abs(stride) * (lanes_ - 1) + 1, lowest = stride < 0 ? 1 - reach : 0;
  const int last_piece = std::abs(stride) - 1, last_start = reach - lanes_;
  Vals pieces;
  for (int piece = 0; piece <= last_piece; ++piece) {
    const int start = lowest + (piece == last_piece ? last_start : piece * lanes_);
    pieces.push_back(b_.load(Builder::vector_of(memory_type_, lanes_), address(first_ + start)));
  }
  return concatenate(pieces).pick(lanes_, [&](int lane) {
    const int at = lane * stride - lowest;
    return at < last_piece * lanes_ ? at : at - last_start + last_piece * lanes_;
  });
}

Val Cursor::load_part(int part, Val mask) const {
  if (step_ == Step::none) return b_.load(memory_type_, address(first_, part)).splat(lanes_);
  if (mask) {
    const Val lanes =
        b_.spill(b_.wrap(llvm::Constant::getNullValue(Builder::vector_of(memory_type_, lanes_))));
    b_.for_each_bit(mask.to_mask(), [&](Val lane) {
      b_.store(b_.load(memory_type_, address(first_ + lane.resize(64) * stride(), part)),
               b_.spilled_lane(lanes, lane));
    });
    return b_.load(Builder::held_type(lanes), lanes);
  }
  if (step_ != Step::general && part_count() == 1) return load_shuffled(static_cast<int>(step_));
  Val position = first_;
  return load_lanes(part, [&](int) { return std::exchange(position, position + stride()); });
}

/// Without an instruction for it, a masked access has a branch for each lane, which is slow to
/// compile.
bool Cursor::copies_masked() const {
  const bool has_masks =
      target_isa() == Isa::avx512 || (target_isa() == Isa::avx2 && size_of(type_) >= 4);
  return !has_masks && lanes_ * part_count() > 8;
}

void Cursor::copy_lanes(Val to, Val from, Val mask) const {
  const Val count = mask.to_mask().call(llvm::Intrinsic::ctpop).resize(64);
  b_.CreateMemCpy(to, llvm::Align(1), from, llvm::Align(1), count * size_of(type_));
}

Val Cursor::load_packed(Val mask) const {
  llvm::Type* type = Builder::vector_of(memory_type_, part_count() * lanes_);
  if (!mask || !copies_masked()) return b_.load(type, address(first_), part_mask(mask));
  const Val lanes = b_.spill(b_.wrap(llvm::Constant::getNullValue(type)));
  copy_lanes(lanes, address(first_), mask);
  return b_.load(type, lanes);
}

Vals Cursor::load(Val mask) const {
  const int parts = part_count();
  const bool is_packed = cpu::is_packed(step_);
  const Val all = is_packed ? load_packed(mask) : Val();
  if (is_packed && parts == 1) return {all};
  Vals values;
  for (int part = 0; part < parts; ++part) {
    values.push_back(is_packed ? all.pick(lanes_, [&](int i) { return i * parts + part; })
                               : load_part(part, mask));
  }
  return values;
}

/// Processors look less far ahead than this by themselves, and stop at the end of a page.
void Cursor::prefetch(bool as_told) const {
  constexpr int cache_line = 64, near = 512, usual = 4096, far = 16384;
  const bool in_stages = step_ == Step::distant;
  const Val distance = as_told ? bytes_ahead_ : start_.like(in_stages ? near : usual);
  const int stride = in_stages ? 1 : static_cast<int>(step_);
  for (int at = 0; stride <= max_shuffled_stride && at < stride * vector_size(); at += cache_line) {
    if (in_stages) b_.prefetch(b_.offset(address(first_), far + at), 2);
    b_.prefetch(b_.offset(address(first_), distance + at));
  }
}

Val Cursor::gather(int part, Val where, bool is_draft) const {
  if (is_draft) return b_.gather(memory_type_, address(where, part));
  const Val spilled = b_.spill(where);
  return load_lanes(part, [&](int lane) {
    return b_.load(b_.getInt64Ty(), b_.spilled_lane(spilled, b_.integer(32, lane)));
  });
}

void Cursor::scatter(const Vals& parts, Val where, Val mask, int combine) const {
  const Val places = b_.spill(where);
  Vals spilled;
  for (const Val part : parts) spilled.push_back(b_.spill(to_memory(part)));
  b_.for_each_bit(mask ? mask.to_mask() : b_.integer(lanes_, -1), [&](Val lane) {
    const Val place = b_.load(b_.getInt64Ty(), b_.spilled_lane(places, lane));
    for (int part = 0; part < part_count(); ++part) {
      const Val value = b_.load(memory_type_, b_.spilled_lane(spilled[part], lane));
      if (combine == 0 || combine == GPULIB_OP_SELECT) {
        // Stores wait for their lines nearly one at a time; prefetches do not.
        b_.prefetch(address(place, part));
        b_.store(value, address(place, part));
      } else {
        b_.CreateAtomicRMW(
            combine == GPULIB_OP_ADD ? llvm::AtomicRMWInst::Add : llvm::AtomicRMWInst::Max,
            address(place), value, llvm::Align(8), llvm::AtomicOrdering::Monotonic);
      }
    }
  });
}

void Cursor::store(const Vals& parts, Val mask) const {
  if (step_ == Step::general) return scatter(parts, positions(), mask);
  if (mask && copies_masked()) return copy_lanes(address(first_), b_.spill(whole(parts)), mask);
  b_.store(whole(parts), address(first_), part_mask(mask));
}

Val Cursor::columns_to_boundary() const {
  const Val gap = (-(start_ + first_ * size_of(type_)) & (stream_alignment() - 1)) / size_of(type_);
  return select(equal(gap, 0), gap.like(lanes_), gap);
}

void Cursor::stream(const Vals& parts) const {
  b_.stream(whole(parts), address(first_), stream_alignment());
}

}  // namespace gpulib::cpu
