#include "core/ptx/module.hpp"

#include <algorithm>
#include <charconv>

#include "core/base/error.hpp"

namespace gpulib::ptx {

std::optional<Type> find_type(std::string_view name) {
  using Kind = Type::Kind;
  if (name == "pred") return Type{Kind::predicate, 1};
  if (name == "texref" || name == "surfref" || name == "samplerref") return Type{Kind::other, 64};
  if (name == "tf32") return Type{Kind::other, 32};
  if (name == "e4m3x2" || name == "e5m2x2") return Type{Kind::other, 16, 2};
  Type type;
  if (name.ends_with("x2")) {
    type.lanes = 2;
    name.remove_suffix(2);
  }
  const size_t digits = std::min(name.find_first_of("123456789"), name.size());
  const std::string_view letters = name.substr(0, digits), width = name.substr(digits);
  if (letters == "b") type.kind = Kind::bits;
  if (letters == "u") type.kind = Kind::unsigned_int;
  if (letters == "s") type.kind = Kind::signed_int;
  if (letters == "f") type.kind = Kind::floating;
  if (letters == "bf") type.kind = Kind::bfloat;
  int bits = 0;
  const auto parsed = std::from_chars(width.data(), width.data() + width.size(), bits);
  if (type.kind == Kind::none || parsed.ptr != width.data() + width.size() || bits < 8 ||
      bits > 128 / type.lanes || (bits & (bits - 1)) != 0) {
    return std::nullopt;
  }
  type.bits = bits * type.lanes;
  return type;
}

std::optional<Space> find_space(std::string_view name) {
  if (name == "reg") return Space::reg;
  if (name == "global") return Space::global;
  if (name == "const") return Space::constant;
  if (name == "local") return Space::local;
  if (name == "shared" || name == "shared::cta") return Space::shared;
  if (name == "param" || name == "param::entry" || name == "param::func") return Space::param;
  return std::nullopt;
}

bool Instruction::has(std::string_view modifier) const {
  return std::ranges::contains(modifiers, modifier);
}

std::string Instruction::place() const {
  if (source.line == 0) return text("PTX line {}", line);
  return text("{}:{}", source.file, source.line) +
         (inlined_at.line == 0 ? "" : text(", inlined at {}:{}", inlined_at.file, inlined_at.line));
}

std::string Instruction::spelling() const {
  return text("{}{}{}", opcode, modifiers.empty() ? "" : ".", join(modifiers, "."));
}

}  // namespace gpulib::ptx
