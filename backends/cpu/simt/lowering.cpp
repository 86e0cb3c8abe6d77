#include "backends/cpu/simt/lowering.hpp"

#include <bit>

#include "core/base/numbers.hpp"

namespace gpulib::cpu::simt {
namespace {

using Kind = ptx::Operand::Kind;
// Straight-line code is cut into blocks of this size, so that it can be compiled in pieces.
constexpr size_t max_block_ops = 256;
constexpr size_t max_kernel_ops = 2'000'000;

Input reg(int index) { return Input::of_register(index); }
Input number(int64_t value) { return Input::of_number(value); }

/// Double arithmetic with a directed rounding has no wider type to be computed in.
bool is_directed_double(const Op& op) {
  const bool arithmetic = (op.opcode >= Opcode::add && op.opcode <= Opcode::div) ||
                          (op.opcode >= Opcode::fma && op.opcode <= Opcode::sqrt);
  return arithmetic && op.type == f64 && (op.has("rz") || op.has("rm") || op.has("rp"));
}

}  // namespace

Graph lower(const Program& program, const ptx::Function& kernel, const Extents& block,
            bool checks) {
  return Lowering(program, kernel, block, checks).finish();
}

Lowering::Lowering(const Program& program, const ptx::Function& kernel, const Extents& block,
                   bool checks)
    : program_(program), kernel_(kernel), block_shape_(block) {
  graph_.is_checked = checks;
  graph_.is_from_cub = kernel.name.starts_with("_ZN3cub");
  for (int i = 0; i < kernel.parameter_count; ++i) {
    graph_.parameter_offsets.push_back(
        round_up(graph_.parameter_bytes, kernel.variables[i].alignment));
    graph_.parameter_bytes = graph_.parameter_offsets.back() + kernel.variables[i].bytes;
  }
  static const ptx::Instruction start{.opcode = "entry"};
  source_ = &start;
  current_ = new_block();
  append(make(Opcode::mov, u32, {Graph::stack_pointer}, {special(Special::stack_start, u32)}));
  jump(new_instance(kernel).entry);
}

Graph Lowering::finish() && {
  for (size_t i = 0; i < instances_.size(); ++i) lower_instance(instances_[i]);
  for (const Instance& instance : instances_) link_returns(instance);
  graph_.dynamic_shared_start = round_up(graph_.static_shared_bytes, dynamic_shared_alignment_);
  graph_.stack_start = round_up(graph_.stack_start, 16);
  graph_.local_bytes = graph_.stack_start + (uses_stack_ ? stack_bytes + stack_frame_bytes_ : 0);
  if (graph_.is_checked) return std::move(graph_);  // the limits are for code without gaps
  if (graph_.static_shared_bytes > max_static_shared_bytes) {
    fail(GPULIB_ERROR_COMPILE, "it has {} bytes of static shared memory; the limit is {}",
         graph_.static_shared_bytes, max_static_shared_bytes);
  }
  if (graph_.stack_start + stack_frame_bytes_ > max_local_bytes) {
    fail(GPULIB_ERROR_COMPILE, "it needs {} bytes of local memory for each thread; the limit is {}",
         graph_.stack_start + stack_frame_bytes_, max_local_bytes);
  }
  return std::move(graph_);
}

int Lowering::new_block() {
  graph_.blocks.emplace_back();
  return static_cast<int>(graph_.blocks.size()) - 1;
}

int Lowering::new_register(Type type) {
  graph_.registers.push_back(type);
  return static_cast<int>(graph_.registers.size()) - 1;
}

void Lowering::jump(int target) {
  graph_.blocks[current_].end = Block::End::jump;
  graph_.blocks[current_].next[0] = target;
}

void Lowering::branch(int condition, int if_true, int if_false) {
  if (graph_.registers[condition] != pred) reject(*source_, "the guard is not a predicate");
  if (if_true == if_false) return jump(if_true);
  Block& block = graph_.blocks[current_];
  block.end = Block::End::branch;
  block.condition = condition;
  block.next = {if_true, if_false};
}

void Lowering::branch_if_equal(Type type, const Input& value, int64_t wanted, int target) {
  const int matches = new_register(pred), otherwise = new_block();
  append(make(Opcode::setp, type, {matches}, {value, number(wanted)}, {"eq"}));
  branch(matches, target, otherwise);
  current_ = otherwise;
}

void Lowering::wait(Op op) {
  const int after = new_block();
  graph_.blocks[current_].ops.push_back(std::move(op));
  jump(after);
  graph_.blocks[std::exchange(current_, after)].end = Block::End::wait;
}

void Lowering::append(Op op) {
  if (++op_count_ > max_kernel_ops)
    fail(GPULIB_ERROR_COMPILE, "it has more than the limit of {} instructions", max_kernel_ops);
  if (graph_.blocks[current_].ops.size() >= max_block_ops) {
    const int rest = new_block();
    jump(rest);
    current_ = rest;
  }
  graph_.blocks[current_].ops.push_back(std::move(op));
}

Op Lowering::make(Opcode opcode, Type type, Few<int> results, Few<Input> inputs,
                  Few<std::string_view> modifiers) const {
  return {.opcode = opcode,
          .type = type,
          .results = std::move(results),
          .inputs = std::move(inputs),
          .modifiers = std::move(modifiers),
          .source = source_};
}

Input Lowering::compute(Opcode opcode, Type type, Few<Input> inputs,
                        Few<std::string_view> modifiers) {
  const int result = new_register(opcode == Opcode::setp ? pred : type);
  append(make(opcode, type, {result}, std::move(inputs), std::move(modifiers)));
  return reg(result);
}

int Lowering::label_block(const ptx::Operand& label) {
  if (label.kind != Kind::label) reject(*source_, text("the label {} is not defined", label.name));
  return block_at_.at(instance_->function->labels[label.index].instruction);
}

void Lowering::lower_instance(Instance& instance) {
  const ptx::Function& function = *instance.function;
  instance_ = &instance;
  block_at_.clear();
  std::vector<bool> is_target(function.labels.size());
  for (const ptx::Instruction& instruction : function.instructions) {
    if (instruction.operands.empty() || instruction.operands.back().kind != Kind::label) continue;
    is_target[instruction.operands.back().index] = true;
    for (const int target : function.labels[instruction.operands.back().index].targets)
      is_target[target] = true;
  }
  for (size_t i = 0; i < is_target.size(); ++i) {
    if (is_target[i] && !block_at_.contains(function.labels[i].instruction))
      block_at_[function.labels[i].instruction] = new_block();
  }
  current_ = instance.entry;
  prologue();
  for (int i = 0; i <= std::ssize(function.instructions); ++i) {
    if (const auto labelled = block_at_.find(i); labelled != block_at_.end()) {
      jump(labelled->second);
      current_ = labelled->second;
    }
    if (i < std::ssize(function.instructions)) lower_instruction(function.instructions[i]);
  }
  jump(instance.epilogue);
  current_ = instance.epilogue;
  epilogue();
  instance.epilogue = current_;
}

void Lowering::lower_instruction(const ptx::Instruction& instruction) {
  source_ = &instruction;
  bool writes = false;
  Op op = decode(instruction, writes);
  if (op.opcode == Opcode::ignored || (op.opcode == Opcode::cp_async && op.space == Space::generic))
    return;

  int skipped = -1;
  if (instruction.guard >= 0) {
    const int guarded = new_block();
    skipped = new_block();
    branch(instance_->first_register + instruction.guard,
           instruction.guard_negated ? skipped : guarded,
           instruction.guard_negated ? guarded : skipped);
    current_ = guarded;
  }
  const bool transfers_control = op.opcode >= Opcode::bra && op.opcode <= Opcode::exit;
  if (!transfers_control) add_operands(op, writes);

  if (op.opcode == Opcode::call) {
    lower_call(instruction);
  } else if (transfers_control) {
    lower_branch(op);
  } else if (op.opcode == Opcode::cvta || op.opcode == Opcode::isspacep) {
    lower_address_conversion(std::move(op));
  } else if (op.accesses_memory()) {
    lower_memory(std::move(op));
  } else if (op.opcode == Opcode::barrier) {
    lower_barrier(std::move(op));
  } else if (op.opcode >= Opcode::shfl && op.opcode <= Opcode::elect &&
             op.opcode != Opcode::activemask) {
    lower_collective(std::move(op));
  } else if (op.opcode >= Opcode::stack_allocate) {
    lower_stack(op);
  } else {
    if (op.opcode >= Opcode::addc && op.opcode <= Opcode::madc)
      op.inputs.push_back(reg(Graph::carry));
    if (op.has("cc")) op.results.push_back(Graph::carry);
    if (is_directed_double(op)) op.opcode = Opcode::directed;
    append(std::move(op));
  }
  if (skipped < 0) return;
  jump(skipped);
  current_ = skipped;
}

void Lowering::lower_branch(const Op& op) {
  const auto& operands = source_->operands;
  if (op.opcode == Opcode::bra) {
    if (operands.size() != 1) reject(*source_, "it needs one label");
    jump(label_block(operands[0]));
  } else if (op.opcode == Opcode::brx) {
    if (operands.size() != 2 || operands[1].kind != Kind::label)
      reject(*source_, "it needs an index and a list of targets");
    const Input index = input(operands[0]);
    int64_t position = 0;
    for (const int target : instance_->function->labels[operands[1].index].targets) {
      branch_if_equal(u32, index, position++, label_block({.kind = Kind::label, .index = target}));
    }
    append(make(Opcode::trap, {}, {}, {}));
  } else if (op.opcode == Opcode::ret) {
    jump(instance_->epilogue);
  }
  current_ = new_block();
}

// Generic addresses of global, constant and shared memory are the real ones.
void Lowering::lower_address_conversion(Op op) {
  const Input address = op.inputs[0];
  const auto window = [&](Space space) {
    return space == Space::shared ? special(Special::shared_window, u64) : number(local_window);
  };
  const bool windowed = op.space == Space::shared || op.space == Space::local;
  if (op.opcode == Opcode::cvta) {
    graph_.has_generic_locals |= op.space == Space::local;
    return append(windowed ? make(op.has("to") ? Opcode::sub : Opcode::add, u64, op.results,
                                  {address, window(op.space)})
                           : make(Opcode::mov, u64, op.results, {address}));
  }
  const auto within = [&](const Input& start, int64_t bytes) {
    return compute(Opcode::setp, u64, {compute(Opcode::sub, u64, {address, start}), number(bytes)},
                   {"lt"});
  };
  const auto in_window = [&](Space space) {
    return within(window(space), space == Space::shared ? shared_room : INT32_MAX);
  };
  if (op.space == Space::global) {
    const Input elsewhere =
        compute(Opcode::bit_or, pred, {in_window(Space::shared), in_window(Space::local)});
    return append(make(Opcode::bit_not, pred, op.results, {elsewhere}));
  }
  const Input inside = windowed ? in_window(op.space)
                       : op.space == Space::param
                           ? within(special(Special::parameters, u64), graph_.parameter_bytes)
                           : within(special(Special::module_data, u64), program_.data_bytes());
  append(make(Opcode::mov, pred, op.results, {inside}));
}

void Lowering::lower_memory(Op op) {
  const ptx::Instruction& instruction = *source_;
  const size_t position = op.results.empty() ? 0 : 1;
  if (instruction.operands[position].kind != Kind::address)
    reject(instruction, "it needs an address in brackets");
  if (op.opcode == Opcode::cp_async) {
    if (op.inputs.size() < 3 || !op.inputs[2].is_integer() ||
        (op.inputs[2].value != 4 && op.inputs[2].value != 8 && op.inputs[2].value != 16))
      reject(instruction, "it needs two addresses and a size of 4, 8 or 16");
    if (instruction.has("L2::cache_hint")) op.inputs.pop_back();
    // The fourth operand is the number of bytes to read, or a predicate that says to read none.
    if (op.inputs.size() == 3) op.inputs.push_back(op.inputs[2]);
    if (op.inputs[3].reg >= 0 && graph_.registers[op.inputs[3].reg] == pred)
      op.inputs[3] = compute(Opcode::selp, u32, {number(0), op.inputs[2], op.inputs[3]});
    return append(std::move(op));
  }
  const size_t elements = op.has("v4") ? 4 : op.has("v2") ? 2 : 1;
  const size_t values = op.opcode == Opcode::ld ? 0 : op.has("cas") ? 2 : elements;
  if (op.inputs.size() < 1 + values || (op.opcode == Opcode::ld && op.results.size() != elements))
    reject(instruction, "the number of operands is wrong");
  op.inputs.resize(1 + values);
  if (const auto offset = kernel_parameter_offset(instruction.operands[position]);
      offset && op.opcode == Opcode::ld) {
    if (*offset < 0 || *offset + op.type.bytes() * std::ssize(op.results) > graph_.parameter_bytes)
      reject(instruction, "it reads outside the parameters");
    op.opcode = Opcode::parameter;
    op.offset = *offset;
    op.inputs.clear();
  }
  append(std::move(op));
}

void Lowering::lower_barrier(Op op) {
  if (op.has("warp")) op.opcode = Opcode::warp_sync;
  if (!op.has("red")) return wait(std::move(op));
  if (op.inputs.size() < 2) reject(*source_, "it needs a predicate");
  append(make(Opcode::selp, u32, {Graph::exchange32}, {number(1), number(0), op.inputs.back()}));
  op.inputs.pop_back();
  const Few<int> results = std::exchange(op.results, {});
  const bool counts = op.has("popc");
  wait(std::move(op));
  append(counts ? make(Opcode::mov, u32, results, {reg(Graph::exchange32)})
                : make(Opcode::setp, u32, results, {reg(Graph::exchange32), number(0)}, {"ne"}));
}

// Each lane publishes its operand and waits for the others, which may arrive by another path.
void Lowering::lower_collective(Op op) {
  const size_t operands = op.opcode == Opcode::shfl ? 3 : op.opcode == Opcode::elect ? 0 : 1;
  if (op.inputs.size() != operands + op.has("sync"))
    reject(*source_, "the number of operands is wrong");
  if (!op.has("sync")) op.inputs.push_back(compute(Opcode::activemask, u32, {}));
  if (operands > 0) {
    const int exchange = op.type.bits == 64 ? Graph::exchange64 : Graph::exchange32;
    append(op.opcode == Opcode::vote
               ? make(Opcode::selp, u32, {exchange}, {number(1), number(0), op.inputs[0]})
               : make(Opcode::mov, op.type, {exchange}, {op.inputs[0]}));
    op.inputs[0] = reg(exchange);
  }
  wait(make(Opcode::warp_sync, u32, {}, {op.inputs.back()}));
  append(std::move(op));
}

void Lowering::lower_stack(const Op& op) {
  const Input top = reg(Graph::stack_pointer);
  if (op.opcode == Opcode::createpolicy)
    return append(make(Opcode::mov, u64, op.results, {number(0)}));
  if (op.opcode == Opcode::stacksave) return append(make(Opcode::mov, op.type, op.results, {top}));
  if (op.opcode == Opcode::stackrestore)
    return append(make(Opcode::mov, u32, {top.reg}, {op.inputs[0]}));
  const int64_t alignment = op.inputs.size() > 1 ? std::max<int64_t>(op.inputs[1].value, 16) : 16;
  append(make(Opcode::bit_and, u32, {top.reg},
              {compute(Opcode::add, u32, {top, number(alignment - 1)}), number(-alignment)}));
  append(make(Opcode::mov, op.type, op.results, {top}));
  const Input bytes = compute(Opcode::min, op.type, {op.inputs[0], number(2 * max_local_bytes)});
  grow_stack(
      compute(Opcode::bit_and, u32, {compute(Opcode::add, u32, {bytes, number(15)}), number(-16)}));
}

}  // namespace gpulib::cpu::simt
