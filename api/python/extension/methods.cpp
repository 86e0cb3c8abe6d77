// The methods of Array that are too quick to be written in Python.
#include "binding.hpp"

namespace gpulib::python {
namespace {

nb::object reduced(int kind, const Array& x, nb::handle axis, nb::handle dtype, bool keepdims) {
  const auto axes = axis.is_none() ? std::nullopt : std::optional(to_dims(axis));
  return make_quickly(gpulib_reduce, kind, x, listed(axes), count_of(axes), keepdims,
                      to_dtype(dtype));
}

/// As a function, whose options are keywords, and perhaps as a method, where they may follow in
/// order.
void add_reduction(nb::module_& module, nb::class_<Array>* array, const std::string& name,
                   int kind) {
  const bool is_total = kind == GPULIB_SUM || kind == GPULIB_PRODUCT;
  const std::string options = std::string("axis: int | tuple[int, ...] | None = None, ") +
                              (is_total ? "dtype: typing.Any = None, " : "");
  const std::string end = "keepdims: bool = False) -> Array";
  const auto add = [&](auto function, const auto&... arguments) {
    const auto keepdims = "keepdims"_a = false;
    module.def(name.c_str(), function, nb::arg(), nb::kw_only(), arguments..., keepdims,
               nb::sig(("def " + name + "(x: Array, /, *, " + options + end).c_str()));
    if (!array) return;
    array->def(name.c_str(), function, arguments..., nb::kw_only(), keepdims,
               nb::sig(("def " + name + "(self, " + options + "*, " + end).c_str()));
  };
  const auto total = [kind](const Array& x, nb::handle axes, nb::handle dtype, bool keep) {
    return reduced(kind, x, axes, dtype, keep);
  };
  const auto other = [kind](const Array& x, nb::handle axes, bool keep) {
    return reduced(kind, x, axes, nb::none(), keep);
  };
  const auto axis = "axis"_a = nb::none();
  is_total ? add(total, axis, "dtype"_a = nb::none()) : add(other, axis);
}

/// For methods that take either one sequence or its items.
Dims listed_dims(const nb::args& given) {
  return to_dims(given.size() == 1 ? given[0] : nb::handle(given));
}

}  // namespace

Dims to_dims(nb::handle given) {
  const auto as_index = [](nb::handle item) {
    const Py_ssize_t number = PyNumber_AsSsize_t(item.ptr(), PyExc_OverflowError);
    if (number != -1 || !PyErr_Occurred()) return number;
    if (!PyErr_ExceptionMatches(PyExc_OverflowError)) throw nb::python_error();
    PyErr_Clear();
    raise(GPULIB_ERROR_VALUE, "an extent or an axis does not fit 64 bits");
  };
  const bool is_sequence =
      PyTuple_Check(given.ptr()) || PyList_Check(given.ptr()) ||
      (!PyLong_Check(given.ptr()) && python_part("numpy", "iterable")(given).is(Py_True));
  if (!is_sequence) return {as_index(given)};
  Dims dims;
  for (const nb::handle item : given) dims.push_back(as_index(item));
  return dims;
}

void bind_methods(nb::module_& module, nb::class_<Array>& array) {
  module.def("as_shape", to_dims, nb::arg().none(),
             nb::sig("def as_shape(shape: object, /) -> list[int]"));
  using Pair = std::pair<const char*, int>;
  for (const auto& [name, kind] : {Pair{"sum", GPULIB_SUM},
                                   {"prod", GPULIB_PRODUCT},
                                   {"mean", GPULIB_MEAN},
                                   {"min", GPULIB_MIN},
                                   {"max", GPULIB_MAX},
                                   {"argmin", GPULIB_ARGMIN},
                                   {"argmax", GPULIB_ARGMAX},
                                   {"all", GPULIB_ALL},
                                   {"any", GPULIB_ANY}})
    add_reduction(module, &array, name, kind);
  for (const auto& [name, kind] : {Pair{"nanmin", GPULIB_NANMIN},
                                   {"nanmax", GPULIB_NANMAX},
                                   {"count_nonzero", GPULIB_COUNT_NONZERO}})
    add_reduction(module, nullptr, name, kind);
  array
      .def(
          "__copy__", [](const Array& x) { return make_quickly(gpulib_copy, x); },
          nb::sig("def __copy__(self) -> Array"))
      .def(
          "copy", [](const Array& x, nb::handle) { return make_quickly(gpulib_copy, x); },
          "order"_a = nb::none(), nb::sig("def copy(self, order: object = None) -> Array"))
      .def(
          "astype",
          [](nb::pointer_and_handle<Array> x, nb::handle dtype, bool copy) {
            const gpulib_dtype type = to_dtype(dtype);
            return copy || x.p->info().dtype != type ? make_quickly(gpulib_cast, *x.p, type)
                                                     : nb::borrow(x.h);
          },
          "dtype"_a, nb::kw_only(), "copy"_a = true,
          nb::sig("def astype(self, dtype: typing.Any, *, copy: bool = True) -> Array"))
      .def(
          "reshape",
          [](const Array& x, const nb::args& given) {
            const Dims shape = listed_dims(given);
            return make_quickly(gpulib_reshape, x, shape.size(), shape.data(), GPULIB_ROW_MAJOR,
                                true);
          },
          nb::sig("def reshape(self, *shape: typing.Any) -> Array"))
      .def(
          "transpose",
          [](const Array& x, const nb::args& given) {
            const Dims axes = listed_dims(given);
            return make_quickly(gpulib_transpose, x, axes.empty() ? nullptr : axes.data(),
                                axes.size());
          },
          nb::sig("def transpose(self, *axes: typing.Any) -> Array"))
      .def_prop_ro(
          "T", [](const Array& x) { return make_quickly(gpulib_transpose, x, nullptr, 0); },
          nb::sig("def T(self) -> Array"));
}

}  // namespace gpulib::python
