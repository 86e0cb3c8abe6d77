// Element-wise routines and operators, with IDL's rules for types and for unequal sizes.
#include "api/idl/library/request.hpp"

namespace gpulib::idl {
namespace {

constexpr size_t affine_count = 5;

gpulib_dtype common_type(const Request& request) {
  gpulib_dtype type = request[0].type();
  for (const Operand& operand : request.arguments) type = promote(type, operand.type());
  return type;
}

/// Both in one type, and cut to the dimensions of the shorter, or of the left on a tie.
std::array<Handle, 2> conform(const Operand& left, const Operand& right, gpulib_dtype type) {
  std::array both = {convert(left.array(), type), convert(right.array(), type)};
  if (left.is_number() || right.is_number()) return both;
  const Shape dims = dims_of(both[count_of(both[1]) < count_of(both[0])]);
  for (Handle& array : both) {
    if (dims_of(array) != dims)
      array = with_dims(make(gpulib_view, array, 0, count_of(dims), GPULIB_ROW_MAJOR), dims);
  }
  return both;
}

Handle affine(const char* name, const std::array<gpulib_value, affine_count>& operands) {
  return make(gpulib_affine, query<int32_t>(gpulib_find_operation, name), operands.data());
}

/// A coefficient, wrapped into the type as IDL would.
gpulib_value coefficient(const Operand& given, gpulib_dtype type) {
  return is_inexact(type) || type == given.type() ? given.number()
                                                  : only_element(convert(given.array(), type));
}

/// An integer to a negative power is 0, unless it is 1 or -1.
Handle integer_power(const Handle& base, const Handle& exponent) {
  const Handle negative = operate("lt", exponent, 0);
  const Handle power =
      operate("pow", base, choose(negative, operate("bitwise_and", exponent, 1), exponent));
  return choose(operate("logical_and", negative, operate("neq", operate("abs", base), 1)), 0,
                power);
}

struct Binary {
  enum class Gives : uint8_t { operands, inexact, byte, floating };
  const char* name;
  Gives gives = Gives::operands;

  Result operator()(const Request& request) const {
    if (request.size() != 2 && request.size() != affine_count)
      refuse("it takes 2 or 5 inputs, not {}", request.size());
    const gpulib_dtype common = common_type(request),
                       type = gives == Gives::inexact ? inexact(common) : common;
    Handle result = request.size() == 2 ? plain(request, type) : scaled(request, type);
    if (gives == Gives::byte) return cast(result, GPULIB_UINT8);
    return gives == Gives::floating ? cast(result, real_type(inexact(type))) : std::move(result);
  }

  const char* name_for(gpulib_dtype type) const {
    return is_integer(type) && std::string_view(name) == "div" ? "trunc_div" : name;
  }

  Handle plain(const Request& request, gpulib_dtype type) const {
    const auto [x, y] = conform(request[0], request[1], type);
    if (std::string_view(name) != "pow") return operate(name_for(type), x, y);
    if (is_integer(type)) return integer_power(x, y);
    // A number lets a small whole power be multiplied out.
    return request[1].is_number() ? operate(name, x, request[1].number()) : operate(name, x, y);
  }

  Handle scaled(const Request& request, gpulib_dtype type) const {
    const auto [x, y] = conform(request[1], request[3], type);
    return affine(name_for(type),
                  {coefficient(request[0], type), value(x), coefficient(request[2], type), value(y),
                   coefficient(request[4], type)});
  }
};

struct Unary {
  const char* name;
  gpulib_dtype least = GPULIB_FLOAT32;  ///< the operand is promoted to at least this

  Result operator()(const Request& request) const {
    if (request.size() != 1 && request.size() != affine_count)
      refuse("it takes 1 or 5 inputs, not {}", request.size());
    const gpulib_dtype type = promote(common_type(request), least);
    if (request.size() == 1) return operate(name, convert(request[0].array(), type));
    const auto number = [&](size_t i) { return coefficient(request[i], type); };
    const Handle x = convert(request[2].array(), type);
    return affine(name, {number(0), number(1), value(x), number(3), number(4)});
  }
};

Result to_complex(const Request& request, gpulib_dtype type) {
  request.require_count(1, 2);
  if (request.size() == 1) return convert(request[0].array(), type);
  const auto [real, imaginary] = conform(request[0], request[1], real_type(type));
  return operate("make_complex", real, imaginary);
}

}  // namespace

void add_elementwise(Operations& operations) {
  using Gives = Binary::Gives;
  for (const char* name : {"add", "sub", "mult", "div", "pow", "mod", "minimum", "maximum"})
    operations[name] = Binary{name};
  operations["atan2"] = Binary{"atan2", Gives::inexact};
  operations["and"] = Binary{"bitwise_and"};
  operations["or"] = Binary{"bitwise_or"};
  operations["xor"] = Binary{"bitwise_xor"};
  for (const char* name : {"eq", "neq", "lt", "lteq", "gt", "gteq"}) {
    operations[name] = Binary{name, Gives::floating};
    operations[std::format("is_{}", name)] = Binary{name, Gives::byte};
  }

  for (const char* name :
       {"sqrt",   "exp",    "log",   "log10", "log2", "log1p", "expm1", "sin",      "cos",
        "tan",    "asin",   "acos",  "atan",  "sinh", "cosh",  "tanh",  "erf",      "erfc",
        "lgamma", "tgamma", "floor", "ceil",  "rint", "trunc", "real",  "imaginary"})
    operations[name] = Unary{name};
  operations["round"] = Unary{"round_half_away"};
  operations["real_part"] = Unary{"real"};
  operations["conj"] = Unary{"conj", GPULIB_COMPLEX64};
  operations["abs"] = Unary{"abs", GPULIB_UINT8};
  operations["negative"] = Unary{"negative", GPULIB_UINT8};

  const auto converting = [](gpulib_dtype usual) {
    return [=](const Request& request) {
      request.require_count(1, 1);
      const Operand& code = request.keyword(0);
      return convert(request[0].array(), code.is_set() ? dtype_of_code(code.integer()) : usual);
    };
  };
  operations["fix"] = converting(GPULIB_INT16);
  operations["float"] = converting(GPULIB_FLOAT32);
  operations["double"] = converting(GPULIB_FLOAT64);
  operations["complex"] = [](const Request& request) {
    return to_complex(request, GPULIB_COMPLEX64);
  };
  operations["dcomplex"] = [](const Request& request) {
    return to_complex(request, GPULIB_COMPLEX128);
  };
}

}  // namespace gpulib::idl
