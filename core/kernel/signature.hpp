// What is known of a kernel's parameters, and where that knowledge comes from.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/device/dtype.hpp"

namespace gpulib {

struct Parameter {
  enum class Kind : uint8_t {
    unknown,  ///< only the PTX has spoken: a number, or at 8 bytes perhaps a pointer
    scalar,
    pointer,
    structure,  ///< any other value, passed as its bytes
  };
  Kind kind = Kind::unknown;
  /// Of a scalar or of what a pointer points to; for a vector type such as float4, of its parts.
  DType dtype = GPULIB_NO_DTYPE;
  bool is_const = false;  ///< of what a pointer points to
  int64_t bytes = 0;      ///< 0 if not known
  std::string spelling;   ///< like "const float*"

  bool may_be_pointer() const {
    return kind == Kind::pointer || (kind == Kind::unknown && bytes == 8 && !is_floating(dtype));
  }
  bool may_be_written() const { return may_be_pointer() && !is_const; }
  bool same_type(const Parameter& other) const {
    return kind == other.kind && dtype == other.dtype;
  }
};

using Parameters = std::vector<Parameter>;

/// Gives the compiler's spelling of a type name that the prototype does not define, if it can.
using TypeResolver = std::function<std::optional<std::string>(const std::string&)>;

/// Reads a parameter list, or declarations of which one is the kernel `name`. A type that cannot
/// be resolved is an error.
Parameters parse_prototype(std::string_view prototype, std::string_view name,
                           const TypeResolver& resolve);

/// Reads a parameter list that a compiler spelt, in which any other name is a class or an enum.
Parameters parse_canonical(std::string_view list);

struct Demangled {
  std::string name;                       ///< like "ns::k<float>"
  std::optional<std::string> parameters;  ///< absent for an extern "C" name or a variable
};
Demangled demangle(const std::string& symbol);

}  // namespace gpulib
