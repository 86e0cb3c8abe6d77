// PTX as read. Every string_view points into the source, which must outlive the module.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpulib::ptx {

enum class Space : uint8_t { generic, reg, param, global, constant, shared, local };

struct Type {
  enum class Kind : uint8_t {
    none,
    predicate,
    bits,
    unsigned_int,
    signed_int,
    floating,
    bfloat,
    other
  };
  Kind kind = Kind::none;
  uint8_t bits = 0;   ///< of the whole, for a packed type
  uint8_t lanes = 1;  ///< 2 for .f16x2 and its like

  int bytes() const { return (bits + 7) / 8; }
  bool is_signed() const { return kind == Kind::signed_int; }
  bool is_float() const { return kind == Kind::floating || kind == Kind::bfloat; }
  bool operator==(const Type&) const = default;
};

/// Names are without their dot.
std::optional<Type> find_type(std::string_view name);
std::optional<Space> find_space(std::string_view name);

/// An address in an initialiser: `bytes` bytes of it, from bit `shift` up, go to `offset`.
struct Relocation {
  int64_t offset, addend;
  std::string_view symbol;
  int bytes, shift;
};

struct Variable {
  std::string_view name;
  Space space = Space::generic;
  Type type;
  int64_t bytes = 0, alignment = 1;
  bool is_array = false, is_external = false;
  int reg = -1;         ///< for a function's parameter in .reg space
  std::string initial;  ///< the leading bytes; the rest are zero
  std::vector<Relocation> relocations;
};

struct Operand {
  enum class Kind : uint8_t {
    reg,       ///< Function::registers[index]
    integer,   ///< `value`
    single,    ///< `value` holds a float's bits
    real,      ///< `value` holds a double's bits
    variable,  ///< Function::variables[index], plus `value` bytes
    label,     ///< Function::labels[index]
    symbol,    ///< `name` at module scope plus `value` bytes, or a special register
    sink,      ///< _
    address,   ///< [items[0] + value]
    vector,    ///< {items}
    list,      ///< (items)
    pair       ///< items[0] | items[1]
  };
  Kind kind = Kind::sink;
  bool negated = false;  ///< by ! or -
  int index = -1;
  int64_t value = 0;
  std::string_view name;
  std::string_view selector;  ///< what follows a dot, as in %tid.x or %r1.b0
  std::vector<Operand> items;
};

/// From .loc. The line is 0 if the PTX has no line information.
struct SourceLine {
  int file_number = 0, line = 0;
  std::string_view file;
};

struct Instruction {
  std::string_view opcode;
  std::vector<std::string_view> modifiers;  ///< without their dots
  std::vector<Operand> operands;
  int guard = -1;  ///< a predicate register
  bool guard_negated = false;
  int line = 0;
  SourceLine source, inlined_at;  ///< the latter is the outermost call

  /// Like "add.cu:7", or without line information "PTX line 31".
  std::string place() const;
  bool has(std::string_view modifier) const;
  /// Like "ld.global.f32".
  std::string spelling() const;
};

struct Label {
  int instruction = -1;      ///< the one that it precedes
  std::vector<int> targets;  ///< labels, if it names a .branchtargets list
};

struct Function {
  std::string_view name;
  bool is_kernel = false, is_defined = false;
  /// Results, then parameters, then the body's variables.
  std::vector<Variable> variables;
  int result_count = 0, parameter_count = 0;
  int64_t max_threads = 0;              ///< from .maxntid, or 0
  std::vector<int64_t> required_block;  ///< from .reqntid
  std::vector<Type> registers;
  std::vector<Instruction> instructions;
  std::vector<Label> labels;
};

struct Module {
  std::string_view version;
  std::vector<Variable> variables;
  std::vector<Function> functions;
};

enum class Bodies : uint8_t { read, skip };

/// Checks syntax and scopes, but not what instructions mean. Errors give `origin` and the line.
Module parse(std::string_view source, std::string_view origin, Bodies bodies);

}  // namespace gpulib::ptx
