// Element-wise functions and operators, with MATLAB's rules for classes.
#include "api/matlab/mex/call.hpp"

namespace gpulib::matlab {
namespace {

using Formula = std::function<Handle(const Handle&, const Handle&)>;

Formula named(const char* name) {
  return [=](const Handle& x, const Handle& y) { return operate(name, x, y); };
}

/// Doubles hold every other integer type, and casting back rounds and saturates. For 64 bits,
/// `exact` is used where both operands are whole and nothing overflows.
Handle with_integers(const Call& call, gpulib_dtype type, const Formula& formula,
                     const Formula& exact) {
  const auto as = [&](size_t i, gpulib_dtype to) { return convert(call[i].array(), to); };
  if (is_complex(call[0].type()) || is_complex(call[1].type()))
    refuse("complex integers are not supported");
  const Handle x = as(0, GPULIB_FLOAT64), y = as(1, GPULIB_FLOAT64), real = formula(x, y);
  Handle rounded = convert(real, type);
  if (size_of(type) < 8 || !exact) return rounded;
  const Handle a = as(0, type), b = as(1, type), wrapped = exact(a, b);
  const Handle is_whole = operate("logical_and", operate("eq", cast(a, GPULIB_FLOAT64), x),
                                  operate("eq", cast(b, GPULIB_FLOAT64), y));
  const Handle is_near =
      operate("lt", operate("abs", operate("sub", cast(wrapped, GPULIB_FLOAT64), real)), 0x1p32);
  return choose(operate("logical_and", is_whole, is_near), wrapped, rounded);
}

Handle arithmetic(const Call& call, const Formula& formula, const Formula& exact = nullptr) {
  call.expect_at_most(2);
  const gpulib_dtype type = result_type(call[0].type(), call[1].type());
  if (is_integer(type)) return with_integers(call, type, formula, exact);
  return formula(cast(call[0].array(), type), cast(call[1].array(), type));
}

Handle power(const Call& call) {
  // A number lets a small whole power be multiplied out.
  if (!call[1].is_number()) return arithmetic(call, named("pow"), named("pow"));
  return arithmetic(
      call, [&](const Handle& x, const Handle&) { return operate("pow", x, call[1].number()); },
      named("pow"));
}

/// To the nearest integer, with halves away from zero.
Handle rounded_quotient(const Handle& x, const Handle& y) {
  const Handle left = operate("abs", operate("mod", x, y));
  const Handle rounds_away = operate("gteq", left, operate("sub", operate("abs", y), left));
  const Handle away = operate("mult", operate("sign", x), operate("sign", y));
  return operate("add", operate("trunc_div", x, y), choose(rounds_away, away, 0));
}

Handle modulus(const Handle& x, const Handle& y) {
  return choose(operate("eq", y, 0), x, operate("remainder", x, y));
}

Handle comparison(const Call& call, const char* name) {
  const bool orders = std::string_view(name) != "eq" && std::string_view(name) != "neq";
  const bool is_single = is_inexact(call[0].type()) && is_inexact(call[1].type()) &&
                         real_type(result_type(call[0].type(), call[1].type())) == GPULIB_FLOAT32;
  const auto side = [&](size_t i) {
    const gpulib_dtype own = call[i].type(), real = is_single ? GPULIB_FLOAT32 : real_type(own);
    return cast(call[i].array(), is_complex(own) && !orders ? complex_type(real) : real);
  };
  return operate(name, side(0), side(1));
}

bool is_scalar(const Argument& given) { return count_of(given.array()) == 1; }

Handle matrix_product(const Call& call) {
  if (is_scalar(call[0]) || is_scalar(call[1]))
    return arithmetic(call, named("mult"), named("mult"));
  const Shape left = size_vector(call[0].array()), right = size_vector(call[1].array());
  if (left.size() > 2 || right.size() > 2 || left[1] != right[0])
    refuse("{} and {} cannot be multiplied as matrices", joined(left, "x"), joined(right, "x"));
  const gpulib_dtype type = result_type(call[0].type(), call[1].type());
  const auto factor = [&](size_t i) {
    return call[i].type() == inexact(type) ? with_rank(call[i].array(), 2)
                                           : cast(call[i].array(), inexact(type));
  };
  return convert(make(gpulib_matrix_multiply, factor(1), false, factor(0), false), type);
}

void add_binary(Commands& commands) {
  const auto add = [&](const char* name, const std::function<Handle(const Call&)>& compute) {
    commands[name] = [=](Call& call) { call.give(compute(call)); };
  };
  using Pair = std::pair<const char*, const char*>;
  for (const auto& [name, own] : {Pair{"plus", "add"},
                                  {"minus", "sub"},
                                  {"times", "mult"},
                                  {"rem", "mod"},
                                  {"greater_of", "fmax"},
                                  {"lesser_of", "fmin"}})
    add(name,
        [formula = named(own)](const Call& call) { return arithmetic(call, formula, formula); });
  for (const char* name : {"atan2", "hypot"})
    add(name, [=](const Call& call) { return arithmetic(call, named(name)); });
  for (const auto& [name, own] : {Pair{"eq", "eq"},
                                  {"ne", "neq"},
                                  {"lt", "lt"},
                                  {"le", "lteq"},
                                  {"gt", "gt"},
                                  {"ge", "gteq"}})
    add(name, [operation = own](const Call& call) { return comparison(call, operation); });
  for (const char* name : {"and", "or", "xor"}) {
    add(name, [operation = std::format("logical_{}", name)](const Call& call) {
      return operate(operation.c_str(), copy_of(call[0].array()), copy_of(call[1].array()));
    });
    add(std::format("bit{}", name).c_str(),
        [operation = std::format("bitwise_{}", name)](const Call& call) {
          const gpulib_dtype type = result_type(call[0].type(), call[1].type()),
                             bits = is_integer(type) ? type : GPULIB_UINT64;
          return cast(operate(operation.c_str(), convert(call[0].array(), bits),
                              convert(call[1].array(), bits)),
                      type);
        });
  }
  const auto divide = [](const Call& call) {
    return arithmetic(call, named("div"), rounded_quotient);
  };
  add("rdivide", divide);
  commands["ldivide"] = [=](Call& call) {
    std::ranges::reverse(call.arguments);
    call.give(divide(call));
  };
  add("mod", [](const Call& call) { return arithmetic(call, modulus, modulus); });
  add("power", power);
  add("mtimes", matrix_product);
  add("mrdivide", [=](const Call& call) {
    if (!is_scalar(call[1])) refuse("/ needs a scalar divisor: linear systems are not supported");
    return divide(call);
  });
  add("mpower", [](const Call& call) {
    if (!is_scalar(call[0]) || !is_scalar(call[1])) refuse("^ needs scalars: use .^ for elements");
    return power(call);
  });
  add("complex", [](const Call& call) {
    if (call.size() == 1) return cast(call[0].array(), complex_type(inexact(call[0].type())));
    return arithmetic(call, named("make_complex"));
  });
}

Handle to_class(const Argument& x, gpulib_dtype type) {
  return convert(x.array(), is_complex(x.type()) && is_inexact(type) ? complex_type(type) : type);
}

void add_unary(Commands& commands) {
  const auto add = [&](const char* name, const std::function<Handle(const Handle&)>& compute) {
    commands[name] = [=](Call& call) {
      call.give(compute(
          cast(call[0].array(), call[0].type() == GPULIB_BOOL ? GPULIB_FLOAT64 : call[0].type())));
    };
  };
  using Pair = std::pair<const char*, const char*>;
  for (const auto& [name, own] : {Pair{"uplus", "positive"},
                                  {"not", "logical_not"},
                                  {"round", "round_half_away"},
                                  {"fix", "trunc"},
                                  {"gamma", "tgamma"},
                                  {"gammaln", "lgamma"}})
    add(name, [operation = own](const Handle& x) { return operate(operation, x); });
  for (const char* name :
       {"sign", "floor", "ceil", "real", "imag", "conj", "isnan", "isinf", "isfinite"})
    add(name, [=](const Handle& x) { return operate(name, x); });
  for (const char* name :
       {"sqrt", "exp",  "expm1", "log",  "log1p", "log2",  "log10", "sin",   "cos", "tan", "asin",
        "acos", "atan", "sinh",  "cosh", "tanh",  "asinh", "acosh", "atanh", "erf", "erfc"}) {
    add(name, [=](const Handle& x) {
      if (is_integer(type_of(x))) refuse("{} is not defined for {}", name, class_name(type_of(x)));
      return operate(name, x);
    });
  }
  // Negating saturates, where the C API wraps.
  const auto negate = [](const Handle& x) {
    if (!is_integer(type_of(x))) return operate("negative", x);
    if (type_of(x) >= GPULIB_UINT8) return operate("mult", x, 0);
    const Handle wrapped = operate("negative", x);
    return choose(operate("lt", operate("bitwise_and", x, wrapped), 0), operate("bitwise_not", x),
                  wrapped);
  };
  add("uminus", negate);
  add("abs", [=](const Handle& x) {
    return is_integer(type_of(x)) ? choose(operate("lt", x, 0), negate(x), x) : operate("abs", x);
  });
  add("angle",
      [](const Handle& x) { return operate("atan2", operate("imag", x), operate("real", x)); });

  for (gpulib_dtype type = GPULIB_INT8; type <= GPULIB_FLOAT64; ++type)
    commands[class_name(type)] = [=](Call& call) { call.give(to_class(call[0], type)); };
  commands["cast"] = [](Call& call) {
    const gpulib_dtype type =
        call.take_option("like") ? real_type(call[1].type()) : class_named(call[1].text());
    if (type == GPULIB_NO_DTYPE) refuse("a gpuArray cannot be of the class '{}'", call[1].text());
    call.give(to_class(call[0], type));
  };
}

}  // namespace

void add_elementwise(Commands& commands) {
  add_unary(commands);
  add_binary(commands);
}

}  // namespace gpulib::matlab
