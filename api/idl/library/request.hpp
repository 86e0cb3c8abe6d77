// One call from IDL. CALL_EXTERNAL passes no types, so each value comes as three words:
//   0                           undefined
//   a number's type code        its integer, or the bits of its real and imaginary parts
//   11                          an object's handle, and whether that is a view
//   16                          the number that gpulib_idl_hold gave a host array
//   -1                          anything else
#pragma once

#include <functional>
#include <map>

#include "api/support/arrays.hpp"

namespace gpulib::idl {

using namespace client;

gpulib_dtype dtype_of_code(int64_t code);
int64_t code_of(gpulib_dtype type);
/// IDL's rule, by which integers give way to any floating type.
gpulib_dtype promote(gpulib_dtype left, gpulib_dtype right);
/// As IDL converts: a floating value wraps into a narrow integer type.
Handle convert(gpulib_array x, gpulib_dtype type);
/// The type that IDL computes functions of this one in.
inline gpulib_dtype inexact(gpulib_dtype type) { return promote(type, GPULIB_FLOAT32); }

/// A host array that is an operand of the next call. Bytes and short arrays may be text or lists of
/// numbers, so stay on the host until they are wanted as arrays.
struct HostArray {
  gpulib_dtype type;
  Shape dims;
  std::string bytes;
  Handle uploaded;
};

class Operand {
 public:
  Operand(const int64_t* words, std::vector<HostArray>& held);

  bool is_given() const { return code_ != 0; }
  bool is_number() const { return is_given() && !host_ && code_ != object_code; }
  bool is_set() const { return is_given() && (!is_number() || integer() != 0); }
  bool is_view() const { return is_view_; }

  /// An object's.
  gpulib_handle handle() const;
  gpulib_dtype type() const;
  /// A number has no dimensions.
  gpulib_array array() const;
  gpulib_value number() const;
  int64_t integer() const;
  Shape integers() const;
  /// Empty if it is undefined.
  std::string text() const;

  static constexpr int64_t object_code = 11;

 private:
  int64_t code_;
  bool is_view_ = false;
  gpulib_value value_{};
  HostArray* host_ = nullptr;
  mutable Handle made_;
};

struct Request {
  /// Undefined past the last.
  const Operand& operator[](size_t index) const;
  size_t size() const { return arguments.size(); }
  const Operand& keyword(size_t index) const;
  void require_count(size_t least, size_t most) const;
  /// Dimensions, as one array or as several numbers, from this argument on.
  Shape dims_from(size_t first) const;

  Operand output;
  std::span<const Operand> keywords, arguments;
};

struct Result {
  enum class Kind : uint8_t {
    nothing,
    value,  ///< written through the output if that fits it, and otherwise a new variable
    alias,  ///< always replaces the output's array
    view,   ///< likewise, and the output becomes a view
    object,
    host
  };
  Result(Handle made = {}, Kind as = Kind::value)
      : handle(std::move(made)), kind(handle == 0 ? Kind::nothing : as) {}

  Handle handle;
  Kind kind;
};

inline Result on_host(Handle array) { return {std::move(array), Result::Kind::host}; }
Result host_integers(const Shape& values);

using Operations = std::map<std::string, std::function<Result(const Request&)>, std::less<>>;

void add_elementwise(Operations& operations);
void add_creation(Operations& operations);
void add_algorithms(Operations& operations);
void add_subscripts(Operations& operations);
void add_device(Operations& operations);

}  // namespace gpulib::idl
