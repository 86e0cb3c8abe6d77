#pragma once

#include <set>
#include <span>
#include <unordered_map>

#include "backends/cpu/simt/emit/compute.hpp"
#include "backends/cpu/simt/state.hpp"

namespace gpulib::cpu::simt {

/// A register's contents, in the parts that its shape has. A uniform or indexed value has one base.
struct Value {
  static Value of_vector(Val vector) {
    return {.shape = {.form = Shape::Form::varying}, .vector = vector};
  }
  /// One base for all rows, or one for each.
  static Value of_rows(Vals bases) {
    return {.shape = {.form = bases.size() == 1 ? Shape::Form::uniform : Shape::Form::linear},
            .bases = std::move(bases)};
  }
  Val base(int row) const { return bases[bases.size() == 1 ? 0 : row]; }

  Shape shape;
  Vals bases, indices;
  Val vector;
};

/// Generates one chunk's function. Lanes outside the group compute garbage, which never traps and
/// never reaches memory.
class Emitter {
 public:
  Emitter(Builder& builder, const Plan& plan, int chunk, bool full);
  void emit();

 private:
  /// The addresses of an access in which each run of lanes steps evenly through memory.
  struct Rows {
    Vals starts;
    int lanes;
    int64_t stride;  ///< in bytes
    Vals valid;      ///< for each row, whether it really is so; empty if that is certain
    int flip = 0;    ///< lane i has place i ^ flip
  };

  // control.cpp: blocks, and the ways in and out of the function.
  llvm::BasicBlock* target(int block);
  void forget_values();
  void emit_block(int index);
  void emit_branch(const Block& block);
  void emit_masked(int branch);
  void emit_exit();
  /// For a whole gang at a barrier, with its registers saved and its next block as the entry.
  llvm::BasicBlock* pass_to_next_gang();
  void start_again(Val entry);
  void emit_park(int block, Val lanes);
  void emit_split(const Block& block, Val taken);
  void emit_wait(const Block& block);
  void emit_latch(const Block& block);
  void go_to(int block);
  void leave(int block, Status status);
  Val gang_index();
  Val mask();
  /// The group's lanes as booleans; null when that is all of them.
  Val flags();
  Val first_lane();

  // registers.cpp: values, and ops that only compute.
  void emit_op(const Op& op);
  void emit_pure(const Op& op);
  Value special(Special which);
  Value thread_number_field(const std::function<Val(Val)>& of_number, int64_t stride, bool by_rows);
  const Value& read(int reg);
  Operands vector_operands(const Op& op);
  void write(int reg, Value value, bool is_signed = false);
  Val to_vector(const Value& value);
  Val spread(const Vals& rows, const Shape& steps = {});
  llvm::Type* register_type(int reg);
  /// The variables that hold a register between blocks: its bases, indices and vector.
  const Vals& variables(int reg);
  Val saved_address(int reg, size_t part, bool is_vector, bool for_reading);
  /// Of the dirty registers, those in `live`; null flags mean every lane.
  void save(const RegisterSet& live, Val lane_flags);
  void restore(const RegisterSet& live);

  // memory.cpp
  void emit_access(const Op& op);
  void emit_parameter(const Op& op);
  void emit_local_access(const Op& op);
  Vals access_rows(const Op& op, Rows rows, const Vals& stored, llvm::BasicBlock* otherwise);
  Vals access_row(const Op& op, const Rows& rows, int row, Val pointer, const Vals& stored);
  bool may_be_contiguous(const Op& op, const Value& address) const;
  Vals access_varying(const Op& op, const Value& address, const Vals& stored,
                      llvm::BasicBlock* otherwise);
  Vals gather(const Op& op, const Value& address, llvm::BasicBlock* otherwise);
  std::optional<Rows> static_rows(const Op& op, const Value& address);
  Rows contiguous_rows(const Op& op, const Value& address, llvm::BasicBlock* otherwise);
  void stand_in_for_idle_rows(Rows& rows);
  Val within_range(const Op& op, Val address);
  Val window_field(const Op& op, size_t field);
  void store_row(const Op& op, const Rows& rows, Val pointer, const Vals& parts, Val lane_flags);
  void prefetch(const Op& op, const Rows& rows, Val pointer);
  llvm::Type* element_type(const Op& op);

  // lanes.cpp
  Val input_slot(size_t index);
  Val result_slot(size_t index);
  Val host_pointer(const Op& op, Val address);
  Vals access_lanes(const Op& op, const Value& address, const Vals& stored,
                    llvm::BasicBlock* otherwise);
  void emit_shared_count(const Op& op);

  // logging.cpp
  void observe(const Op& op);
  void append_record(const Op& op, Val lanes, const Vals& addresses);

  // speculation.cpp
  llvm::BasicBlock* restart();
  Val within_fixed_window(const Op& op, Val address);
  Val origin_of(int reg);
  Vals load_for_thread(const Op& op, llvm::Instruction* where, int ahead);
  void emit_loads_ahead();
  void emit_blind_turns(int branch);

  // services.cpp: calls into C++, and exchanges within a warp.
  /// Returns the op's results, as vectors.
  Vals serve(const Op& op, bool by_rows);
  Vals served_results(const Op& op);
  void emit_served(const Op& op);
  void emit_shuffle(const Op& op);
  void emit_vote(const Op& op);
  Val permute_in_warps(Val values, Val sources);
  /// In each lane, its own warp's 32 bits of a mask.
  Val warp_bits(Val gang_mask);
  Val lane_ids();

  Val worker_field(size_t offset) { return b_.offset(worker_, static_cast<int64_t>(offset)); }
  Val gang_field(size_t offset) { return b_.offset(gang_, static_cast<int64_t>(offset)); }
  /// Evaluates `make` before any of the gang's work, so that no loop repeats it; or else here.
  template <typename Make>
  auto at_start(Make make, bool for_all_gangs = false) {
    if (!hoists_) return make();
    const llvm::IRBuilderBase::InsertPointGuard guard(b_);
    b_.SetInsertPoint(for_all_gangs ? dispatch_->getFunction()->getEntryBlock().getTerminator()
                                    : gang_start_);
    return make();
  }
  /// A field that does not change while the function runs.
  Val fixed(llvm::Type* type, Val owner, size_t offset);

  Builder& b_;
  const Plan& plan_;
  const Geometry& geometry_;
  const int chunk_, lanes_;
  bool full_;
  const bool speculates_, is_for_whole_gangs_;
  /// Code that is entered again after each barrier is better without a long first block.
  const bool hoists_;
  Val worker_, gang_, mask_variable_, entry_variable_, gang_variable_;
  Val index_variable_;
  llvm::SwitchInst* dispatch_ = nullptr;
  llvm::Instruction* gang_start_ = nullptr;  ///< where at_start puts its code
  llvm::BasicBlock *stopped_ = nullptr, *next_gang_ = nullptr, *restart_ = nullptr;
  RegisterSet touched_;  ///< by this chunk
  std::unordered_map<int, llvm::BasicBlock*> heads_, bodies_;
  std::vector<int> unemitted_;
  std::unordered_map<int, Vals> variables_;
  std::unordered_map<int, Value> invariants_;
  std::unordered_map<int, Vals> loaded_ahead_;  ///< by site

  // The block in hand.
  bool is_blind_ = false;
  std::unordered_map<int, Val> blindly_tested_;  ///< by site, an address that has room after it
  Val region_mask_;                              ///< in a masked block, its lanes
  std::span<const int> blended_;
  RegisterSet dirty_;
  std::unordered_map<int, Value> values_;
  std::set<std::vector<llvm::Value*>> checked_shared_;  ///< addresses, and the offset's high bits
};

}  // namespace gpulib::cpu::simt
