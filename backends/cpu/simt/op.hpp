// One PTX instruction, checked and with its operands flattened to registers and literals.
#pragma once

#include <boost/container/small_vector.hpp>

#include "core/base/error.hpp"
#include "core/ptx/module.hpp"

namespace gpulib::cpu::simt {

using ptx::Space;
using ptx::Type;

inline constexpr Type pred{Type::Kind::predicate, 1}, u16{Type::Kind::unsigned_int, 16},
    u32{Type::Kind::unsigned_int, 32}, s32{Type::Kind::signed_int, 32},
    u64{Type::Kind::unsigned_int, 64}, f32{Type::Kind::floating, 32}, f64{Type::Kind::floating, 64};

/// The order matters: the ranges below classify an opcode.
enum class Opcode : uint8_t {
  // Pure functions of their inputs.
  mov,
  add,
  sub,
  mul,
  mad,
  div,
  abs,
  neg,
  min,
  max,
  setp,
  set,
  selp,
  slct,
  cvt,
  addc,
  subc,
  madc,
  mul24,
  mad24,
  sad,
  rem,
  popc,
  clz,
  bfind,
  brev,
  bfe,
  bfi,
  szext,
  bmsk,
  dp4a,
  dp2a,
  bit_and,
  bit_or,
  bit_xor,
  bit_not,
  cnot,
  lop3,
  shf,
  shl,
  shr,
  prmt,
  fma,
  rcp,
  sqrt,
  rsqrt,
  sin,
  cos,
  lg2,
  ex2,
  tanh,
  testp,
  copysign,
  video,
  video2,
  video4,
  vmad,
  // Values that the launch provides.
  special,
  parameter,
  // Memory.
  ld,
  st,
  atom,
  cp_async,
  fence,
  // Exchanges within a warp.
  shfl,
  vote,
  activemask,
  match,
  redux,
  elect,
  // Left to C++.
  fns,
  directed,
  timer,
  trap,
  stack_check,
  vprintf,
  malloc,
  free,
  assert_fail,
  // These end a block.
  barrier,
  warp_sync,
  // Lowering replaces these.
  cvta,
  isspacep,
  bra,
  brx,
  call,
  ret,
  exit,
  stack_allocate,
  stacksave,
  stackrestore,
  createpolicy,
  ignored,
};

enum class Special : uint8_t {
  tid_x,
  tid_y,
  tid_z,
  ctaid_x,
  ctaid_y,
  ctaid_z,
  nctaid_x,
  nctaid_y,
  nctaid_z,
  laneid,
  warpid,
  lanemask_eq,
  lanemask_le,
  lanemask_lt,
  lanemask_ge,
  lanemask_gt,
  smid,
  nsmid,
  dynamic_shared_bytes,
  shared_bytes,
  dynamic_shared_start,
  stack_start,
  shared_window,
  module_data,
  parameters,
  clock,
  clock_high
};

struct Input {
  static Input of_register(int reg) { return {.reg = reg}; }
  static Input of_number(int64_t value) { return {.value = value}; }
  bool is_integer() const { return reg < 0 && literal == ptx::Operand::Kind::integer; }

  int reg = -1;  ///< or -1 for a literal
  ptx::Operand::Kind literal = ptx::Operand::Kind::integer;
  bool negated = false;
  int64_t value = 0;
  std::string_view selector;
};

template <typename T>
using Few = boost::container::small_vector<T, 3>;

struct Op {
  bool has(std::string_view modifier) const;
  bool is_pure() const { return opcode <= Opcode::vmad; }
  /// Input 0 of these is a register that holds an address, to which `offset` is added.
  bool accesses_memory() const { return opcode >= Opcode::ld && opcode <= Opcode::cp_async; }
  // For ld and st.
  int element_count() const {
    return static_cast<int>(opcode == Opcode::ld ? results.size() : inputs.size() - 1);
  }
  int access_bytes() const { return type.bytes() * element_count(); }
  /// Whether lanes this far apart leave such small gaps that one wide access and a shuffle serve
  /// them.
  bool is_dense(int64_t stride) const {
    return stride >= access_bytes() && stride % type.bytes() == 0 &&
           stride <= access_bytes() + 3 * type.bytes();
  }
  bool orders_memory() const {
    return has("volatile") || has("relaxed") || has("acquire") || has("release");
  }

  /// GPUs move a small vector in one piece, and CUB publishes a flag with its value that way.
  bool is_indivisible() const {
    return space != Space::shared && element_count() > 1 &&
           (access_bytes() == 8 || access_bytes() == 16) && orders_memory();
  }
  /// Strong accesses do not race with each other.
  bool is_strong() const {
    return opcode == Opcode::atom || (accesses_memory() && orders_memory());
  }
  bool may_access_shared() const {
    return accesses_memory() && (space == Space::shared || space == Space::generic);
  }
  // For any access: the size of one element, and of all that a thread moves.
  int type_bytes() const {
    return opcode == Opcode::cp_async ? static_cast<int>(inputs[2].value) : type.bytes();
  }
  int moved_bytes() const { return opcode <= Opcode::st ? access_bytes() : type_bytes(); }

  Opcode opcode = Opcode::mov;
  Type type, second_type, third_type;  ///< in the order written
  Space space = Space::generic;
  Special special = Special::tid_x;
  Few<int> results;  ///< registers; -1 for one that is discarded
  Few<Input> inputs;
  Few<std::string_view> modifiers;
  int64_t offset = 0;
  const ptx::Instruction* source = nullptr;
  int site = -1;             ///< its number among the ops that may call into C++
  int window = -1;           ///< its site, or that of an access just like it
  bool restarts = false;     ///< nothing is lost by starting the thread again instead of doing this
  bool loads_ahead = false;  ///< is done while the thread before runs
  bool streams = false;      ///< a store that may bypass the caches, if the launch writes enough
  // For a kernel that is being checked.
  bool is_logged = false;
  int next_in_record = -1;  ///< the site of a later load that this one's record also stands for
  /// For a load and a store: the thread reads a place and may then write it, with nothing between
  /// that orders accesses.
  bool precedes_update = false, is_update = false;
  int tail_block = -1;  ///< its block, if it has an effect and no barrier can follow it
};

/// Checks an instruction's name and modifiers. The result has no operands yet; `writes` says
/// whether the first one is a destination.
Op decode(const ptx::Instruction& instruction, bool& writes);
/// Checks the number of operands, once they are in place.
void check_operands(const Op& op);

/// Each error gives the line and the instruction; callers add the kernel.
[[noreturn]] void reject(const ptx::Instruction& instruction, std::string_view reason,
                         gpulib_status status = GPULIB_ERROR_COMPILE);
[[noreturn]] void unsupported(const ptx::Instruction& instruction, std::string_view feature);

}  // namespace gpulib::cpu::simt
