#pragma once

#include "backends/cpu/array/patch.hpp"
#include "backends/cpu/jit/builder.hpp"

namespace gpulib::cpu {

/// Generates the accesses to one operand of a patch, a vector of columns at a time. A null mask
/// means every lane; any other, except a scatter's, has the first few.
class Cursor {
 public:
  /// `operand` points to a PatchOperand.
  Cursor(Val operand, DType type, Step step, int lanes);

  void move_to(Val row, Val column);
  Val stride() const;
  /// For an index operand, its values.
  Val indices() const { return start_.splat(lanes_) + positions(); }

  /// The real part, and any imaginary one. Booleans are loaded and gathered as bytes.
  Vals load(Val mask) const;
  void store(const Vals& parts, Val mask) const;
  Val gather(int part, Val where, bool is_draft) const;
  /// In the order of the lanes. `combine` is as for GPULIB_OUTPUT_SCATTER.
  void scatter(const Vals& parts, Val where, Val mask, int combine = 0) const;
  void prefetch(bool as_told) const;

  bool can_stream() const { return step_ == Step::streaming && vector_size() >= 16; }
  /// How many columns bring it to a boundary for streaming, or a whole vector if it is at one.
  Val columns_to_boundary() const;
  /// A store that bypasses the caches, at such a boundary.
  void stream(const Vals& parts) const;

 private:
  int part_count() const { return is_complex(type_) ? 2 : 1; }
  int vector_size() const { return lanes_ * size_of(type_); }
  int stream_alignment() const { return std::min(vector_size(), 64); }
  /// Of one part of the element at each position.
  Val address(Val position, int part = 0) const;
  Val positions() const;
  Val to_memory(Val value) const { return type_ == GPULIB_BOOL ? value.resize(8) : value; }
  Val whole(const Vals& parts) const;
  Val part_mask(Val mask) const;
  Val load_lanes(int part, const std::function<Val(int)>& position) const;
  bool copies_masked() const;
  void copy_lanes(Val to, Val from, Val mask) const;
  Val load_packed(Val mask) const;
  Val load_shuffled(int stride) const;
  Val load_part(int part, Val mask) const;

  Builder& b_;
  DType type_;
  Step step_;
  int lanes_;
  llvm::Type* memory_type_;  ///< of one part
  Val start_, row_stride_, column_stride_, bytes_ahead_;
  Val first_;  ///< the position of the first lane
};

}  // namespace gpulib::cpu
