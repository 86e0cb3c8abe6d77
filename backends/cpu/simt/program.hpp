#pragma once

#include <unordered_map>

#include "backends/cpu/simt/graph.hpp"
#include "core/base/hash.hpp"

namespace gpulib::cpu::simt {

/// A parsed module, with its global and constant variables laid out in one range of memory.
class Program {
 public:
  Program(std::string_view ptx, const std::string& origin);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  const Hash& hash() const { return hash_; }
  const std::vector<ptx::Function>& functions() const { return module_.functions; }
  // Each is null if there is none.
  const ptx::Function* find_function(std::string_view name) const;
  const ptx::Variable* find_variable(std::string_view name) const;

  int64_t data_bytes() const { return data_bytes_; }
  int64_t data_alignment() const { return data_alignment_; }
  /// -1 unless the variable is a defined global or constant.
  int64_t data_offset(const ptx::Variable& variable) const;
  const std::unordered_map<const ptx::Variable*, int64_t>& data_offsets() const { return offsets_; }
  /// `data` is zeroed, and is where the variables will stay.
  void initialise(std::byte* data) const;

  /// What a function pointer holds: a small number that is no valid address.
  int64_t address_of(const ptx::Function& function) const {
    return 16 * (&function - functions().data() + 1);
  }
  /// The functions that an indirect call could reach.
  const std::vector<const ptx::Function*>& address_taken() const { return address_taken_; }

 private:
  void place(const ptx::Variable& variable);
  void note_address(std::string_view symbol);

  std::string source_;
  Hash hash_;
  ptx::Module module_;
  std::unordered_map<std::string_view, const ptx::Function*> functions_;
  std::unordered_map<std::string_view, const ptx::Variable*> variables_;
  std::unordered_map<const ptx::Variable*, int64_t> offsets_;
  std::vector<const ptx::Function*> address_taken_;
  int64_t data_bytes_ = 0, data_alignment_ = 1;
};

/// The graph of a kernel that is launched with blocks of this shape.
Graph lower(const Program& program, const ptx::Function& kernel, const Extents& block, bool checks);

}  // namespace gpulib::cpu::simt
