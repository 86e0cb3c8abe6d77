#pragma once

#include "backends/cpu/array/cursor.hpp"

namespace gpulib::cpu {

/// Generates a patch's function: its loops, and the program's steps on a vector of columns. What
/// becomes of a reduction's terms is left to a subclass.
class PatchLoops {
 protected:
  /// What is known of the vector in hand.
  enum class Fill : uint8_t { unknown, whole, part };

  struct Operand {
    Role role;
    Cursor cursor;
    Vals loaded;  ///< its parts, in this vector of columns
    Val indices;  ///< a variable with an index operand's values
  };

  /// Begins the function. A reduction's outputs are accessed `total_lanes` at a time.
  PatchLoops(Builder& builder, const gpulib_program& program, const PatchVariant& variant,
             int lanes, int total_lanes);
  virtual ~PatchLoops() = default;
  void end_function();

  virtual void add_to_total(const gpulib_output& output, Val mask) const = 0;

  Val read(Val variable) const;
  /// A loop that runs at least once. The body returns its step.
  void count_up(Val from, Val limit, const std::function<Val(Val)>& body);
  void when(Val condition, const std::function<void()>& body);
  Val first_lanes(Val count, int lanes) const;
  /// Generates `access` twice: for a whole vector, with a null mask, and for a row's end.
  Vals with_mask(Val remaining, const std::function<Vals(Val)>& access) const;
  /// A loop along a row, whose body returns its step.
  void for_each_vector(const std::function<Val(Val)>& body);
  void move_to(Val row, Val column);
  void start_at(Val row, Val column);
  void emit_vector(Val remaining);
  void emit_row(Val row);
  void emit_rows();

  Builder& b_;
  const gpulib_program& program_;
  const PatchVariant& variant_;
  int lanes_, total_lanes_;
  Fill fill_ = Fill::unknown;
  int row_in_hand_ = 0;  ///< among rows_at_once, for totals by row
  std::vector<Operand> operands_;
  std::vector<Val> values_;
  Val rows_, columns_, group_, zero_;

 private:
  void add_operand(int index, Val all);
  /// A row of one vector needs neither a loop nor a branch, if masks are cheap.
  bool is_always_masked() const;
  Val emit_instruction(const gpulib_instruction& instruction, Val remaining);
  void emit_output(const gpulib_output& output, Val mask);

  int streamed_ = -1;  ///< an output that bypasses the caches; any others are aligned with it
  std::vector<Val> scalars_;
};

}  // namespace gpulib::cpu
