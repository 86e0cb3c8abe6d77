#include "backends/cpu/simt/lowering.hpp"
#include "core/base/numbers.hpp"

namespace gpulib::cpu::simt {

using Kind = ptx::Operand::Kind;

void Lowering::add_operands(Op& op, bool writes) {
  for (const ptx::Operand& operand : source_->operands)
    std::exchange(writes, false) ? add_result(op, operand) : add_input(op, operand);
  check_operands(op);
}

void Lowering::add_result(Op& op, const ptx::Operand& operand) {
  if (operand.kind == Kind::vector || operand.kind == Kind::pair) {
    for (const ptx::Operand& item : operand.items) add_result(op, item);
  } else if (operand.kind == Kind::reg || operand.kind == Kind::sink) {
    op.results.push_back(operand.kind == Kind::reg ? instance_->first_register + operand.index
                                                   : -1);
  } else {
    reject(*source_, text("the destination {} is not a declared register", operand.name));
  }
}

void Lowering::add_input(Op& op, const ptx::Operand& operand) {
  if (operand.kind == Kind::vector) {
    for (const ptx::Operand& item : operand.items) add_input(op, item);
    return;
  }
  if (operand.kind != Kind::address) return op.inputs.push_back(input(operand));
  if (operand.value != static_cast<int32_t>(operand.value) &&
      operand.items[0].kind != Kind::integer)
    reject(*source_, "the offset does not fit 32 bits");

  std::optional<Place> place = place_of(operand.items[0]);
  if (!place) {
    // A function's parameters are in local memory; the kernel's are read like any other memory.
    const Space of_parameters = instance_->function->is_kernel ? Space::global : Space::local;
    const Input base = input(operand.items[0]);
    place = {op.space == Space::param ? of_parameters : op.space, base.reg, 0};
  }
  place->offset += operand.value;
  if (!op.inputs.empty()) return op.inputs.push_back(address_of(*place));
  if (place->offset != static_cast<int32_t>(place->offset))
    place = {place->space, in_register(address_of(*place), u64), 0};
  op.space = place->space == Space::constant ? Space::global : place->space;
  op.offset = place->offset;
  op.inputs.push_back(
      Input::of_register(place->base >= 0 ? place->base : in_register(Input::of_number(0), u64)));
}

Input Lowering::input(const ptx::Operand& operand) {
  if (operand.kind == Kind::integer || operand.kind == Kind::single || operand.kind == Kind::real)
    return {.literal = operand.kind, .value = operand.value};
  if (operand.kind == Kind::reg) {
    const Input value{.reg = instance_->first_register + operand.index,
                      .negated = operand.negated,
                      .selector = operand.selector};
    return operand.value == 0 ? value
                              : compute(Opcode::add, u64, {value, Input::of_number(operand.value)});
  }
  if (auto place = place_of(operand)) {
    place->offset += operand.value;
    return address_of(*place);
  }
  if (operand.kind != Kind::symbol) reject(*source_, "an operand has the wrong form");
  if (const ptx::Function* function = program_.find_function(operand.name))
    return Input::of_number(program_.address_of(*function));
  return special_register(operand);
}

Input Lowering::special(Special which, Type type) {
  Op op = make(Opcode::special, type, {new_register(type)}, {});
  op.special = which;
  const Input result = Input::of_register(op.results[0]);
  append(std::move(op));
  return result;
}

Input Lowering::special_register(const ptx::Operand& operand) {
  const std::string_view name = operand.name;
  const size_t axis = std::string_view("xyz").find(operand.selector);
  if (operand.selector.size() == 1 && axis < 3) {
    const auto along = [&](Special x) {
      return special(static_cast<Special>(static_cast<size_t>(x) + axis), u32);
    };
    if (name == "%ntid") return Input::of_number(block_shape_[axis]);
    if (name == "%tid")
      return block_shape_[axis] == 1 ? Input::of_number(0) : along(Special::tid_x);
    if (name == "%ctaid") return along(Special::ctaid_x);
    if (name == "%nctaid") return along(Special::nctaid_x);
  }
  using enum Special;
  static constexpr std::pair<std::string_view, Special> registers[] = {
      {"%laneid", laneid},
      {"%warpid", warpid},
      {"%lanemask_eq", lanemask_eq},
      {"%lanemask_le", lanemask_le},
      {"%lanemask_lt", lanemask_lt},
      {"%lanemask_ge", lanemask_ge},
      {"%lanemask_gt", lanemask_gt},
      {"%smid", smid},
      {"%nsmid", nsmid},
      {"%dynamic_smem_size", dynamic_shared_bytes},
      {"%total_smem_size", shared_bytes},
      {"%clock", clock},
      {"%clock_hi", clock_high},
      {"%clock64", clock}};
  for (const auto& [known, which] : registers) {
    if (name == known) return special(which, name == "%clock64" ? u64 : u32);
  }
  if (name.starts_with("%globaltimer")) {
    const Input nanoseconds = compute(Opcode::timer, u64, {});
    return name.ends_with("_hi") ? compute(Opcode::shr, u64, {nanoseconds, Input::of_number(32)})
                                 : nanoseconds;
  }
  if (name == "%nwarpid") return Input::of_number(64);
  // Driver-defined or profiling values, for which any number is a valid reading.
  if (name == "%gridid" || name.starts_with("%pm") || name.starts_with("%reserved_smem") ||
      operand.selector == "w")
    return Input::of_number(0);
  if (name.starts_with("%envreg")) unsupported(*source_, "grid-wide synchronisation");
  if (name.contains("cluster")) unsupported(*source_, "cluster instructions");
  reject(*source_, text("{} is not defined", name));
}

std::optional<Lowering::Place> Lowering::place_of(const ptx::Operand& operand) {
  if (operand.kind == Kind::variable)
    return place_of(instance_->function->variables[operand.index], operand.index);
  const ptx::Variable* variable =
      operand.kind == Kind::symbol ? program_.find_variable(operand.name) : nullptr;
  return variable ? std::optional(place_of(*variable, -1)) : std::nullopt;
}

Lowering::Place Lowering::place_of(const ptx::Variable& variable, int index) {
  if (variable.type.kind == Type::Kind::other) unsupported(*source_, "textures and surfaces");
  if (variable.space == Space::shared && variable.is_external) {
    graph_.uses_dynamic_shared = true;
    dynamic_shared_alignment_ =
        std::max(dynamic_shared_alignment_, std::min<int64_t>(variable.alignment, 1024));
    return {Space::shared, special(Special::dynamic_shared_start, u32).reg, 0};
  }
  if (variable.space == Space::shared) {
    const auto [placed, is_new] = shared_offsets_.emplace(
        &variable, round_up(graph_.static_shared_bytes, variable.alignment));
    int64_t& end = graph_.static_shared_bytes;
    if (is_new) end = placed->second + variable.bytes;
    if (is_new && graph_.is_checked && std::ssize(graph_.shared_gaps) < max_shared_gaps)
      end = graph_.shared_gaps.emplace_back(end, round_up(end + gap_bytes, 16)).second;
    return {Space::shared, -1, placed->second};
  }
  if (const int64_t offset = program_.data_offset(variable); offset >= 0)
    return {Space::global, special(Special::module_data, u64).reg, offset};
  if (index < 0 || variable.is_external)
    reject(*source_, text("the variable {} is not defined", variable.name));
  if (instance_->function->is_kernel && index < kernel_.parameter_count) {
    return {Space::global, special(Special::parameters, u64).reg, graph_.parameter_offsets[index]};
  }
  const Frame& frame = frame_of(*instance_->function);
  return {Space::local, frame.is_recursive ? instance_->frame_pointer : -1,
          frame.offsets[index] + (frame.is_recursive ? 0 : frame.fixed_start)};
}

Input Lowering::address_of(const Place& place) {
  const Input offset = Input::of_number(place.offset);
  return place.base < 0 ? offset
                        : compute(Opcode::add, graph_.registers[place.base].bits == 64 ? u64 : u32,
                                  {Input::of_register(place.base), offset});
}

int Lowering::in_register(const Input& value, Type type) {
  return value.reg >= 0 ? value.reg : compute(Opcode::mov, type, {value}).reg;
}

std::optional<int64_t> Lowering::kernel_parameter_offset(const ptx::Operand& address) const {
  const ptx::Operand& base = address.items[0];
  if (!instance_->function->is_kernel || base.kind != Kind::variable ||
      base.index >= kernel_.parameter_count)
    return std::nullopt;
  return graph_.parameter_offsets[base.index] + address.value;
}

}  // namespace gpulib::cpu::simt
