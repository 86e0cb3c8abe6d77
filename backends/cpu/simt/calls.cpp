#include <algorithm>
#include <functional>
#include <unordered_set>

#include "backends/cpu/simt/lowering.hpp"
#include "core/base/numbers.hpp"

namespace gpulib::cpu::simt {
namespace {

using Kind = ptx::Operand::Kind;
// Beyond this many copied instructions, callers share one copy of a function.
constexpr size_t max_copied_instructions = 20'000;
constexpr int word = 4;

/// call (results), target, (arguments), prototype; all but the target are optional.
struct CallOperands {
  explicit CallOperands(const ptx::Instruction& call) {
    auto next = call.operands.begin();
    const auto list = [&] {
      return next != call.operands.end() && next->kind == Kind::list ? *next++ : ptx::Operand();
    };
    results = list();
    if (next == call.operands.end()) reject(call, "it has no target");
    target = *next++;
    arguments = list();
  }

  bool fit(const ptx::Function& function) const {
    return std::ssize(results.items) == function.result_count &&
           std::ssize(arguments.items) == function.parameter_count;
  }

  ptx::Operand results, target, arguments;
};

Type as_stored(Type type) { return {Type::Kind::bits, std::max<uint8_t>(type.bits, 8)}; }

}  // namespace

std::vector<const ptx::Function*> Lowering::callees(const ptx::Instruction& call) const {
  const CallOperands operands(call);
  if (operands.target.kind == Kind::reg) {
    auto candidates = program_.address_taken();
    std::erase_if(candidates,
                  [&](const ptx::Function* function) { return !operands.fit(*function); });
    return candidates;
  }
  const ptx::Function* function = program_.find_function(operands.target.name);
  if (!function || function->is_kernel)
    reject(call, text("{} is not a declared function", operands.target.name));
  if (!operands.fit(*function))
    reject(call, text("the arguments do not match those of {}", function->name));
  return {function};
}

bool Lowering::calls_itself(const ptx::Function& function) const {
  std::unordered_set<const ptx::Function*> reached;
  std::vector<const ptx::Function*> unvisited = {&function};
  while (!unvisited.empty() && !reached.contains(&function)) {
    const ptx::Function* caller = unvisited.back();
    unvisited.pop_back();
    for (const ptx::Instruction& instruction : caller->instructions) {
      if (instruction.opcode != "call") continue;
      for (const ptx::Function* callee : callees(instruction)) {
        if (reached.insert(callee).second) unvisited.push_back(callee);
      }
    }
  }
  return reached.contains(&function);
}

Lowering::Frame& Lowering::frame_of(const ptx::Function& function) {
  const auto [found, is_new] = frames_.try_emplace(&function);
  Frame& frame = found->second;
  if (!is_new) return frame;
  frame.is_recursive = !function.is_kernel && calls_itself(function);
  const int formals = function.result_count + function.parameter_count;
  int64_t formal_bytes = 0;
  std::vector<std::pair<int64_t, int64_t>> gaps;
  for (int i = 0; i < std::ssize(function.variables); ++i) {
    const ptx::Variable& variable = function.variables[i];
    const bool in_frame = i < formals
                              ? !function.is_kernel
                              : variable.space == Space::local || variable.space == Space::param;
    frame.offsets.push_back(round_up(frame.bytes, in_frame ? variable.alignment : 1));
    if (!in_frame) continue;
    const int64_t end = frame.offsets.back() + variable.bytes;
    const bool has_gap = graph_.is_checked && variable.space == Space::local && !frame.is_recursive;
    frame.bytes = round_up(end + (has_gap ? gap_bytes : 0), word);
    if (has_gap) gaps.emplace_back(end, frame.bytes);
    frame.alignment = std::max(frame.alignment, variable.alignment);
    if (i < formals) formal_bytes = frame.bytes;
  }
  frame.fixed_start = round_up(graph_.stack_start, frame.alignment);
  for (const auto& [begin, end] : gaps)
    graph_.local_gaps.emplace_back(frame.fixed_start + begin, frame.fixed_start + end);
  graph_.stack_start = frame.fixed_start + (frame.is_recursive ? formal_bytes : frame.bytes);
  if (frame.is_recursive) stack_frame_bytes_ = std::max(stack_frame_bytes_, frame.bytes);
  return frame;
}

Lowering::Instance& Lowering::new_instance(const ptx::Function& function) {
  copied_instructions_ += function.instructions.size();
  const int first_register = static_cast<int>(graph_.registers.size());
  graph_.registers.insert(graph_.registers.end(), function.registers.begin(),
                          function.registers.end());
  return instances_.emplace_back(Instance{&function,
                                          first_register,
                                          new_register(u32),
                                          new_register(u32),
                                          new_block(),
                                          new_block(),
                                          {}});
}

Lowering::Instance& Lowering::instance_for_call(const ptx::Function& function) {
  Frame& frame = frame_of(function);
  if (frame.shared_instance >= 0) return instances_[frame.shared_instance];
  if (frame.is_recursive ||
      copied_instructions_ > kernel_.instructions.size() + max_copied_instructions) {
    frame.shared_instance = static_cast<int>(instances_.size());
  }
  return new_instance(function);
}

void Lowering::load_local(int reg, const Place& from) {
  const Type type = graph_.registers[reg];
  const int loaded = type == pred ? new_register(u32) : reg;
  Op op = make(
      Opcode::ld, as_stored(graph_.registers[loaded]), {loaded},
      {Input::of_register(from.base >= 0 ? from.base : in_register(Input::of_number(0), u32))});
  op.space = Space::local;
  op.offset = from.offset;
  append(std::move(op));
  if (type == pred)
    append(
        make(Opcode::setp, u32, {reg}, {Input::of_register(loaded), Input::of_number(0)}, {"ne"}));
}

void Lowering::store_local(const Input& value, Type type, const Place& to) {
  if (type == pred)
    return store_local(
        compute(Opcode::selp, u32, {Input::of_number(1), Input::of_number(0), value}), u32, to);
  Op op = make(
      Opcode::st, type.is_float() && type.bits >= 32 && type.lanes == 1 ? type : as_stored(type),
      {},
      {Input::of_register(to.base >= 0 ? to.base : in_register(Input::of_number(0), u32)), value});
  op.space = Space::local;
  op.offset = to.offset;
  append(std::move(op));
}

void Lowering::copy_local(const Place& to, const Place& from, int64_t bytes) {
  for (int64_t at = 0; at < bytes; at += word) {
    const int carried = new_register(u32);
    load_local(carried, {Space::local, from.base, from.offset + at});
    store_local(Input::of_register(carried), u32, {Space::local, to.base, to.offset + at});
  }
}

void Lowering::pass(const ptx::Operand& actual, const ptx::Variable& formal, const Place& slot,
                    bool inward) {
  if (actual.kind == Kind::variable) {
    const ptx::Variable& variable = instance_->function->variables[actual.index];
    const Place place = place_of(variable, actual.index);
    if (place.space != Space::local)
      reject(*source_, text("{} cannot be passed to a function", variable.name));
    copy_local(inward ? slot : place, inward ? place : slot,
               std::min(formal.bytes, variable.bytes));
  } else if (inward) {
    store_local(input(actual), formal.type, slot);
  } else if (actual.kind == Kind::reg) {
    load_local(instance_->first_register + actual.index, slot);
  }
}

void Lowering::grow_stack(const Input& bytes) {
  uses_stack_ = true;
  const Input top = Input::of_register(Graph::stack_pointer);
  append(make(Opcode::add, u32, {top.reg}, {top, bytes}));
  append(make(Opcode::stack_check, u32, {}, {top}));
}

void Lowering::prologue() {
  const ptx::Function& function = *instance_->function;
  if (function.is_kernel) return;
  const Frame& frame = frame_of(function);
  const Input top = Input::of_register(Graph::stack_pointer);
  append(make(Opcode::mov, u32, {instance_->frame_pointer}, {top}));
  if (frame.is_recursive) grow_stack(Input::of_number(round_up(frame.bytes, 16)));
  for (int i = function.result_count; i < function.result_count + function.parameter_count; ++i) {
    const ptx::Variable& formal = function.variables[i];
    const Place slot{Space::local, -1, frame.fixed_start + frame.offsets[i]};
    if (formal.reg >= 0) {
      load_local(instance_->first_register + formal.reg, slot);
    } else if (frame.is_recursive) {
      copy_local(place_of(formal, i), slot, formal.bytes);
    }
  }
}

void Lowering::epilogue() {
  const ptx::Function& function = *instance_->function;
  if (function.is_kernel) return;
  const Frame& frame = frame_of(function);
  for (int i = 0; i < function.result_count; ++i) {
    const ptx::Variable& formal = function.variables[i];
    const Place slot{Space::local, -1, frame.fixed_start + frame.offsets[i]};
    if (formal.reg >= 0) {
      store_local(Input::of_register(instance_->first_register + formal.reg), formal.type, slot);
    } else if (frame.is_recursive) {
      copy_local(slot, place_of(formal, i), formal.bytes);
    }
  }
  append(make(Opcode::mov, u32, {Graph::stack_pointer},
              {Input::of_register(instance_->frame_pointer)}));
}

void Lowering::link_returns(const Instance& instance) {
  if (instance.returns.empty()) return;
  current_ = instance.epilogue;
  for (int site = 1; site < std::ssize(instance.returns); ++site) {
    branch_if_equal(u32, Input::of_register(instance.return_site), site, instance.returns[site]);
  }
  jump(instance.returns[0]);
}

// A superset: every register that appears in more than one stretch of straight-line code.
std::vector<int> Lowering::registers_across_calls() const {
  const ptx::Function& function = *instance_->function;
  constexpr int unseen = -1, several = -2;
  std::vector<int> stretch_of(function.registers.size(), unseen);
  for (const ptx::Variable& formal : function.variables) {
    if (formal.reg >= 0) stretch_of[formal.reg] = several;
  }
  int stretch = 0;
  const auto note = [&](int reg) {
    stretch_of[reg] = stretch_of[reg] == unseen || stretch_of[reg] == stretch ? stretch : several;
  };
  const std::function<void(const ptx::Operand&)> visit = [&](const ptx::Operand& operand) {
    if (operand.kind == Kind::reg) note(operand.index);
    std::ranges::for_each(operand.items, visit);
  };
  for (int i = 0; i < std::ssize(function.instructions); ++i) {
    const ptx::Instruction& instruction = function.instructions[i];
    stretch += block_at_.contains(i) || instruction.opcode == "call";
    if (instruction.guard >= 0) note(instruction.guard);
    std::ranges::for_each(instruction.operands, visit);
    stretch += instruction.opcode == "call";
  }
  std::vector<int> kept = {instance_->frame_pointer, instance_->return_site};
  for (int reg = 0; reg < std::ssize(stretch_of); ++reg) {
    if (stretch_of[reg] == several) kept.push_back(instance_->first_register + reg);
  }
  return kept;
}

void Lowering::call_function(const ptx::Function& callee, const ptx::Operand& results,
                             const ptx::Operand& arguments) {
  const Frame& frame = frame_of(callee);
  const auto pass_all = [&](const ptx::Operand& actuals, int first, bool inward) {
    for (const ptx::Operand& actual : actuals.items) {
      pass(actual, callee.variables[first],
           {Space::local, -1, frame.fixed_start + frame.offsets[first]}, inward);
      ++first;
    }
  };
  pass_all(arguments, callee.result_count, true);

  // The callee may come back into this function, which has only one set of registers.
  const bool reenters = frame.is_recursive && frame_of(*instance_->function).is_recursive;
  const std::vector<int> saved = reenters ? registers_across_calls() : std::vector<int>();
  std::vector<Place> slots;
  int64_t bytes = 0;
  for (const int reg : saved) {
    bytes += round_up(graph_.registers[reg].bytes(), word);
    slots.push_back({Space::local, Graph::stack_pointer, -bytes});
  }
  if (reenters) grow_stack(Input::of_number(round_up(bytes, 16)));
  for (size_t i = 0; i < saved.size(); ++i)
    store_local(Input::of_register(saved[i]), graph_.registers[saved[i]], slots[i]);

  Instance& instance = instance_for_call(callee);
  append(make(Opcode::mov, u32, {instance.return_site},
              {Input::of_number(std::ssize(instance.returns))}));
  jump(instance.entry);
  current_ = instance.returns.emplace_back(new_block());

  for (size_t i = 0; i < saved.size(); ++i) load_local(saved[i], slots[i]);
  if (reenters)
    append(make(Opcode::sub, u32, {Graph::stack_pointer},
                {Input::of_register(Graph::stack_pointer), Input::of_number(round_up(bytes, 16))}));
  pass_all(results, 0, false);
}

void Lowering::call_library(const ptx::Function& callee, const ptx::Operand& results,
                            const ptx::Operand& arguments) {
  constexpr std::tuple<std::string_view, Opcode, int> library[] = {
      {"vprintf", Opcode::vprintf, 2},
      {"malloc", Opcode::malloc, 1},
      {"free", Opcode::free, 1},
      {"__assertfail", Opcode::assert_fail, 5}};
  const auto* known =
      std::ranges::find(library, callee.name, [](const auto& row) { return std::get<0>(row); });
  if (known == std::end(library) || std::get<2>(*known) != callee.parameter_count) {
    if (callee.name.starts_with("cudaCG")) unsupported(*source_, "grid-wide synchronisation");
    if (callee.name.starts_with("cuda") || callee.name.starts_with("__cuda"))
      unsupported(*source_, text("device-side launch ({})", callee.name));
    reject(*source_, text("the function {} is not defined", callee.name));
  }
  // Arguments and the result go through a slot of their own, as for any other function.
  graph_.stack_start = round_up(graph_.stack_start, 8) + 8;
  const Place slot{Space::local, -1, graph_.stack_start - 8};
  Op op = make(std::get<1>(*known), u64, {new_register(u64)}, {});
  for (int i = 0; i < callee.parameter_count; ++i) {
    const ptx::Variable& formal = callee.variables[callee.result_count + i];
    if (formal.bytes > 8) reject(*source_, text("{} is declared wrongly", callee.name));
    pass(arguments.items[i], formal, slot, true);
    op.inputs.push_back(Input::of_register(new_register(formal.bytes == 8 ? u64 : u32)));
    load_local(op.inputs.back().reg, slot);
  }
  const Input result = Input::of_register(op.results[0]);
  append(std::move(op));
  if (results.items.empty()) return;
  store_local(result, u64, slot);
  pass(results.items[0], callee.variables[0], slot, false);
}

void Lowering::lower_call(const ptx::Instruction& call) {
  const CallOperands operands(call);
  const auto candidates = callees(call);
  if (operands.target.kind != Kind::reg) {
    const ptx::Function& callee = *candidates[0];
    return callee.is_defined ? call_function(callee, operands.results, operands.arguments)
                             : call_library(callee, operands.results, operands.arguments);
  }
  const int after = new_block();
  for (const ptx::Function* callee : candidates) {
    const int chosen = new_block();
    branch_if_equal(u64, input(operands.target), program_.address_of(*callee), chosen);
    const int otherwise = std::exchange(current_, chosen);
    call_function(*callee, operands.results, operands.arguments);
    jump(after);
    current_ = otherwise;
  }
  append(make(Opcode::trap, {}, {}, {}));
  current_ = after;
}

}  // namespace gpulib::cpu::simt
