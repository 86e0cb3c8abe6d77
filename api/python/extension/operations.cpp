// Element-wise functions and operators. They are here because they are called most.
#include <array>

#include "binding.hpp"

namespace gpulib::python {
namespace {

int32_t operation_named(const char* name) { return query<int32_t>(gpulib_find_operation, name); }

/// Null if an operand is of a kind that cannot be made an array. With `target`, works in place.
template <size_t count>
nb::object apply(int32_t operation, std::array<nb::handle, count> operands,
                 const Array* target = nullptr) {
  std::array<gpulib_value, count> values{};
  nb::object converted;
  for (size_t i = 0; i < count; ++i) {
    if (to_value(operands[i], values[i]) &&
        (i + 1 < count || values[0].kind == GPULIB_VALUE_ARRAY ||
         values[i].kind == GPULIB_VALUE_ARRAY))
      continue;
    converted = std::apply(
        [](auto... all) { return python_part("gpulib._creation", "as_operands")(all...); },
        operands);
    if (converted.is_none()) return {};
    for (size_t j = 0; j < count; ++j) values[j] = to_value(converted[j]);
    break;
  }
  gpulib_array result = target ? *target : gpulib_array{0};
  call_quickly(gpulib_apply, operation, values.data(), count, &result);
  return target ? nb::borrow(operands[0]) : to_object(Array(result));
}

nb::object required(nb::object result, const char* name) {
  if (!result.is_valid()) raise(GPULIB_ERROR_TYPE, std::string(name) + " takes arrays and numbers");
  return result;
}

nb::object or_not_implemented(nb::object result) {
  return result.is_valid() ? std::move(result) : nb::not_implemented();
}

int kind_of(gpulib_dtype dtype) {
  return dtype == GPULIB_BOOL ? 0 : dtype < GPULIB_FLOAT32 ? 1 : dtype < GPULIB_COMPLEX64 ? 2 : 3;
}

/// The C API casts a result into its target; NumPy refuses to if that would change its kind.
void check_in_place(const Array& target, nb::handle other, bool divides) {
  const gpulib_dtype own = target.info().dtype;
  if (own >= GPULIB_FLOAT32) return;
  if (divides || kind_of(to_dtype(python_part("gpulib._types", "result_type")(
                     from_dtype(own), other))) > kind_of(own)) {
    raise(GPULIB_ERROR_TYPE, std::string("the result cannot be kept in an array of ") +
                                 nb::str(from_dtype(own)).c_str());
  }
}

void add_unary(nb::module_& module, const char* name) {
  const std::string declaration =
      std::string("def ") + name + "(x: gpulib._core.Array, /) -> gpulib._core.Array";
  module.def(
      name,
      [name, operation = operation_named(name)](nb::handle x) {
        return required(apply<1>(operation, {x}), name);
      },
      nb::sig(declaration.c_str()));
}

void add_binary(nb::module_& module, const char* name) {
  const std::string declaration = std::string("def ") + name +
                                  "(x1: gpulib._core.Array | complex, x2: gpulib._core.Array | "
                                  "complex, /) -> gpulib._core.Array";
  module.def(
      name,
      [name, operation = operation_named(name)](nb::handle x, nb::handle y) {
        return required(apply<2>(operation, {x, y}), name);
      },
      nb::sig(declaration.c_str()));
}

template <typename Function>
void add_operator(nb::class_<Array>& array, const std::string& name, Function function) {
  const std::string declaration = "def " + name + "(self, other: object, /) -> " +
                                  (name == "__eq__" || name == "__ne__" ? "typing.Any" : "Array");
  array.def(name.c_str(), function, nb::arg().none(), nb::sig(declaration.c_str()));
}

void add_operators(nb::class_<Array>& array, const std::string& name, const char* function,
                   bool compares) {
  const int32_t operation = operation_named(function);
  add_operator(array, "__" + name + "__", [=](nb::handle self, nb::handle other) {
    return or_not_implemented(apply<2>(operation, {self, other}));
  });
  if (compares) return;
  add_operator(array, "__r" + name + "__", [=](nb::handle self, nb::handle other) {
    return or_not_implemented(apply<2>(operation, {other, self}));
  });
  add_operator(array, "__i" + name + "__",
               [operation, divides = name == "truediv"](nb::handle self, nb::handle other) {
                 const auto& target = nb::cast<const Array&>(self);
                 check_in_place(target, other, divides);
                 return or_not_implemented(apply<2>(operation, {self, other}, &target));
               });
}

/// Python's way to a method costs as much as the operation, so most operators go round it.
template <binaryfunc PyNumberMethods::* slot>
void add_shortcut(const char* function) {
  static const int32_t operation = operation_named(function);
  array_type->tp_as_number->*slot = [](PyObject* left, PyObject* right) {
    return in_slot([&] { return or_not_implemented(apply<2>(operation, {left, right})); });
  };
}

template <unaryfunc PyNumberMethods::* slot>
void add_shortcut(const char* function) {
  static const int32_t operation = operation_named(function);
  array_type->tp_as_number->*slot = [](PyObject* x) {
    return in_slot([&] { return apply<1>(operation, {x}); });
  };
}

}  // namespace

void bind_operations(nb::module_& module, nb::class_<Array>& array) {
  nb::module_ elementwise =
      module.def_submodule("elementwise", "The functions of gpulib_operations.h.");
#define ADD_UNARY(name, standard_name, operands) add_unary(elementwise, #standard_name);
#define ADD_BINARY(name, standard_name, operands) add_binary(elementwise, #standard_name);
  GPULIB_UNARY_OPERATIONS(ADD_UNARY)
  GPULIB_BINARY_OPERATIONS(ADD_BINARY)

  using Pair = std::pair<const char*, const char*>;
  for (const auto& [name, function] : {Pair{"add", "add"},
                                       {"sub", "subtract"},
                                       {"mul", "multiply"},
                                       {"truediv", "divide"},
                                       {"floordiv", "floor_divide"},
                                       {"mod", "remainder"},
                                       {"pow", "pow"},
                                       {"and", "bitwise_and"},
                                       {"or", "bitwise_or"},
                                       {"xor", "bitwise_xor"},
                                       {"lshift", "bitwise_left_shift"},
                                       {"rshift", "bitwise_right_shift"}}) {
    add_operators(array, name, function, false);
  }
  for (const auto& [name, function] : {Pair{"eq", "equal"},
                                       {"ne", "not_equal"},
                                       {"lt", "less"},
                                       {"le", "less_equal"},
                                       {"gt", "greater"},
                                       {"ge", "greater_equal"}}) {
    add_operators(array, name, function, true);
  }
  const auto unary = [](const char* function) {
    return [operation = operation_named(function)](nb::handle self) {
      return apply<1>(operation, {self});
    };
  };
  for (const auto& [name, function] : {Pair{"__neg__", "negative"},
                                       {"__pos__", "positive"},
                                       {"__abs__", "abs"},
                                       {"__invert__", "bitwise_invert"}}) {
    array.def(name, unary(function),
              nb::sig((std::string("def ") + name + "(self) -> Array").c_str()));
  }
  array.def_prop_ro("real", unary("real"), nb::sig("def real(self) -> Array"))
      .def_prop_ro("imag", unary("imag"), nb::sig("def imag(self) -> Array"));
  array.attr("__hash__") = nb::none();
  add_shortcut<&PyNumberMethods::nb_negative>("negative");
  add_shortcut<&PyNumberMethods::nb_add>("add");
  add_shortcut<&PyNumberMethods::nb_subtract>("subtract");
  add_shortcut<&PyNumberMethods::nb_multiply>("multiply");
  add_shortcut<&PyNumberMethods::nb_true_divide>("divide");
  add_shortcut<&PyNumberMethods::nb_floor_divide>("floor_divide");
  add_shortcut<&PyNumberMethods::nb_remainder>("remainder");
  add_shortcut<&PyNumberMethods::nb_and>("bitwise_and");
  add_shortcut<&PyNumberMethods::nb_or>("bitwise_or");
  add_shortcut<&PyNumberMethods::nb_xor>("bitwise_xor");
  add_shortcut<&PyNumberMethods::nb_lshift>("bitwise_left_shift");
  add_shortcut<&PyNumberMethods::nb_rshift>("bitwise_right_shift");
}

}  // namespace gpulib::python
