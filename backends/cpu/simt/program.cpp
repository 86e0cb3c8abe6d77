#include "backends/cpu/simt/program.hpp"

#include <algorithm>
#include <cstring>

#include "core/base/diagnostics.hpp"
#include "core/base/numbers.hpp"

namespace gpulib::cpu::simt {

Program::Program(std::string_view ptx, const std::string& origin)
    : source_(ptx),
      hash_(Hash().add(ptx)),
      module_(ptx::parse(source_, origin, ptx::Bodies::read)) {
  for (const ptx::Function& function : functions()) functions_[function.name] = &function;
  for (const ptx::Variable& variable : module_.variables) {
    if (!variable.is_external || !variables_.contains(variable.name))
      variables_[variable.name] = &variable;
    place(variable);
  }
  for (const ptx::Function& function : functions()) {
    for (const ptx::Variable& variable : function.variables) place(variable);
    for (const ptx::Instruction& instruction : function.instructions) {
      if (instruction.opcode == "mov" && instruction.operands.size() == 2)
        note_address(instruction.operands[1].name);
    }
  }
}

void Program::place(const ptx::Variable& variable) {
  if (variable.is_external ||
      (variable.space != Space::global && variable.space != Space::constant))
    return;
  offsets_[&variable] = round_up(data_bytes_, variable.alignment);
  data_bytes_ = offsets_[&variable] + variable.bytes + (checking() ? gap_bytes : 0);
  data_alignment_ = std::max(data_alignment_, variable.alignment);
  for (const ptx::Relocation& relocation : variable.relocations) note_address(relocation.symbol);
}

void Program::note_address(std::string_view symbol) {
  const ptx::Function* function = symbol.empty() ? nullptr : find_function(symbol);
  if (function && function->is_defined && !function->is_kernel &&
      !std::ranges::contains(address_taken_, function)) {
    address_taken_.push_back(function);
  }
}

const ptx::Function* Program::find_function(std::string_view name) const {
  const auto found = functions_.find(name);
  return found == functions_.end() ? nullptr : found->second;
}

const ptx::Variable* Program::find_variable(std::string_view name) const {
  const auto found = variables_.find(name);
  return found == variables_.end() ? nullptr : found->second;
}

int64_t Program::data_offset(const ptx::Variable& variable) const {
  const auto found = offsets_.find(&variable);
  return found == offsets_.end() ? -1 : found->second;
}

void Program::initialise(std::byte* data) const {
  for (const auto& [variable, offset] : offsets_) {
    std::memcpy(data + offset, variable->initial.data(), variable->initial.size());
    for (const ptx::Relocation& relocation : variable->relocations) {
      const ptx::Function* function = find_function(relocation.symbol);
      const ptx::Variable* target = find_variable(relocation.symbol);
      if (!function && (!target || data_offset(*target) < 0)) {
        fail(GPULIB_ERROR_COMPILE, "the initialiser of {} uses {}, which is not defined",
             variable->name, relocation.symbol);
      }
      const uint64_t address = function ? address_of(*function)
                                        : reinterpret_cast<uint64_t>(data + data_offset(*target));
      const uint64_t bits = (address + relocation.addend) >> relocation.shift;
      std::memcpy(data + offset + relocation.offset, &bits, std::min(relocation.bytes, 8));
    }
  }
}

}  // namespace gpulib::cpu::simt
