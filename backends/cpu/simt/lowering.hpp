// Builds a Graph. Calls become jumps, so a function is either copied for each call or shared, in
// which case it returns by comparing a register with the number of each call site.
#pragma once

#include <deque>

#include "backends/cpu/simt/program.hpp"

namespace gpulib::cpu::simt {

class Lowering {
 public:
  Lowering(const Program& program, const ptx::Function& kernel, const Extents& block, bool checks);
  Graph finish() &&;

 private:
  /// A function's local variables and parameters.
  struct Frame {
    std::vector<int64_t> offsets;  ///< of each variable
    int64_t bytes = 0, alignment = 4;
    /// Where the frame is. A recursive function's is on the stack, and this only passes its
    /// parameters.
    int64_t fixed_start = 0;
    bool is_recursive = false;
    int shared_instance = -1;
  };
  /// One copy of a function's code and registers.
  struct Instance {
    const ptx::Function* function;
    int first_register, frame_pointer, return_site;
    int entry, epilogue;
    std::vector<int> returns;  ///< the block that each call site continues in
  };
  /// `base + offset` in a space; `base` is a register, or -1 for none.
  struct Place {
    Space space;
    int base;
    int64_t offset;
  };

  // lowering.cpp: blocks and ordinary instructions.
  void lower_instance(Instance& instance);
  void lower_instruction(const ptx::Instruction& instruction);
  void lower_branch(const Op& op);
  void lower_address_conversion(Op op);
  void lower_memory(Op op);
  void lower_barrier(Op op);
  void lower_collective(Op op);
  void lower_stack(const Op& op);
  int label_block(const ptx::Operand& label);
  int new_block();
  int new_register(Type type);
  void jump(int target);
  void branch(int condition, int if_true, int if_false);
  /// Goes to `target` where `value` equals `number`, and carries on elsewhere.
  void branch_if_equal(Type type, const Input& value, int64_t number, int target);
  void wait(Op op);
  void append(Op op);
  Op make(Opcode opcode, Type type, Few<int> results, Few<Input> inputs,
          Few<std::string_view> modifiers = {}) const;
  /// Appends an op with a new register for its result.
  Input compute(Opcode opcode, Type type, Few<Input> inputs, Few<std::string_view> modifiers = {});

  // operands.cpp: names and addresses.
  void add_operands(Op& op, bool writes);
  void add_result(Op& op, const ptx::Operand& operand);
  void add_input(Op& op, const ptx::Operand& operand);
  Input input(const ptx::Operand& operand);
  Input special(Special which, Type type);
  Input special_register(const ptx::Operand& operand);
  std::optional<Place> place_of(const ptx::Operand& operand);
  Place place_of(const ptx::Variable& variable, int index);
  Input address_of(const Place& place);
  int in_register(const Input& value, Type type);
  std::optional<int64_t> kernel_parameter_offset(const ptx::Operand& operand) const;

  // calls.cpp: frames and calls.
  Frame& frame_of(const ptx::Function& function);
  std::vector<const ptx::Function*> callees(const ptx::Instruction& call) const;
  bool calls_itself(const ptx::Function& function) const;
  Instance& instance_for_call(const ptx::Function& function);
  Instance& new_instance(const ptx::Function& function);
  void lower_call(const ptx::Instruction& call);
  void call_function(const ptx::Function& callee, const ptx::Operand& results,
                     const ptx::Operand& arguments);
  void call_library(const ptx::Function& callee, const ptx::Operand& results,
                    const ptx::Operand& arguments);
  void prologue();
  void epilogue();
  void link_returns(const Instance& instance);
  std::vector<int> registers_across_calls() const;
  /// Between an actual parameter and local memory.
  void pass(const ptx::Operand& actual, const ptx::Variable& formal, const Place& slot,
            bool inward);
  void load_local(int reg, const Place& from);
  void store_local(const Input& value, Type type, const Place& to);
  void copy_local(const Place& to, const Place& from, int64_t bytes);
  void grow_stack(const Input& bytes);

  const Program& program_;
  const ptx::Function& kernel_;
  Extents block_shape_;
  Graph graph_;
  std::unordered_map<const ptx::Function*, Frame> frames_;
  std::unordered_map<const ptx::Variable*, int64_t> shared_offsets_;
  std::deque<Instance> instances_;
  size_t copied_instructions_ = 0, op_count_ = 0;
  int64_t dynamic_shared_alignment_ = 16, stack_frame_bytes_ = 0;
  bool uses_stack_ = false;

  // The instance in hand.
  Instance* instance_ = nullptr;
  std::unordered_map<int, int> block_at_;  ///< by instruction
  const ptx::Instruction* source_ = nullptr;
  int current_ = 0;
};

}  // namespace gpulib::cpu::simt
