// The Array class, apart from its operators and quick methods.
#include <array>

#include "binding.hpp"

namespace gpulib::python {
namespace {

constexpr std::array dtype_names = {"bool",    "int8",      "int16",     "int32",  "int64",
                                    "uint8",   "uint16",    "uint32",    "uint64", "float32",
                                    "float64", "complex64", "complex128"};
std::array<nb::handle, dtype_names.size()> dtypes, scalar_types;

nb::object item(const Array& array) {
  const auto value = query<gpulib_value>(gpulib_get_scalar, array);
  switch (value.kind) {
    case GPULIB_VALUE_BOOL: return nb::bool_(value.integer != 0);
    case GPULIB_VALUE_INTEGER: return nb::int_(value.integer);
    case GPULIB_VALUE_UNSIGNED: return nb::int_(value.unsigned_integer);
    case GPULIB_VALUE_REAL: return nb::float_(value.real);
    default: return nb::steal(PyComplex_FromDoubles(value.real, value.imaginary));
  }
}

/// Makes a function of gpulib._methods, which takes the array first, a method.
void delegate(nb::class_<Array>& array, const char* name, const char* function,
              const std::string& signature) {
  const std::string declaration = std::string("def ") + name + signature;
  array.def(
      name,
      [function, found = std::make_shared<nb::handle>()](nb::handle self, const nb::args& args,
                                                         const nb::kwargs& kwargs) {
        if (!*found) *found = python_part("gpulib._methods", function).release();
        if (args.empty() && kwargs.size() == 0) return (*found)(self);
        return (*found)(self, *args, **kwargs);
      },
      nb::sig(declaration.c_str()));
}

void delegate_property(nb::class_<Array>& array, const char* name, const char* function,
                       const std::string& type) {
  const std::string declaration = std::string("def ") + name + "(self) -> " + type;
  array.def_prop_ro(
      name, [function](nb::handle self) { return python_part("gpulib._methods", function)(self); },
      nb::sig(declaration.c_str()));
}

}  // namespace

Handle::~Handle() {
  if (handle_ == 0) return;
  {
    const QuickCall quick;
    gpulib_free(handle_);
  }
  release_finished_owners();
}

gpulib_array_info Array::info() const {
  gpulib_array_info result;
  if (const gpulib_status status = gpulib_get_array_info(*this, &result))
    raise(status, gpulib_last_error());
  return result;
}

nb::object from_dtype(gpulib_dtype dtype) { return nb::borrow(dtypes[dtype]); }

gpulib_dtype to_dtype(nb::handle dtype) {
  if (dtype.is_none()) return GPULIB_NO_DTYPE;
  for (gpulib_dtype known = 0; known < std::ssize(dtypes); ++known) {
    if (dtypes[known].is(dtype) || scalar_types[known].is(dtype)) return known;
  }
  const nb::object described = python_part("numpy", "dtype")(dtype);
  const auto found =
      std::ranges::find_if(dtypes, [&](nb::handle known) { return known.equal(described); });
  if (found == dtypes.end())
    raise(GPULIB_ERROR_TYPE,
          std::string("gpulib has no element type ") + nb::str(described).c_str());
  return static_cast<gpulib_dtype>(found - dtypes.begin());
}

bool to_value(nb::handle object, gpulib_value& value) {
  PyObject* raw = object.ptr();
  if (const Array* array = as_array(object)) {
    value = {.kind = GPULIB_VALUE_ARRAY, .array = *array};
  } else if (PyFloat_CheckExact(raw)) {
    value = {.kind = GPULIB_VALUE_REAL, .real = PyFloat_AsDouble(raw)};
  } else if (PyComplex_CheckExact(raw)) {
    value = {.kind = GPULIB_VALUE_COMPLEX,
             .real = PyComplex_RealAsDouble(raw),
             .imaginary = PyComplex_ImagAsDouble(raw)};
  } else if (PyLong_Check(raw)) {
    value.kind = PyBool_Check(raw) ? GPULIB_VALUE_BOOL : GPULIB_VALUE_INTEGER;
    if (nb::try_cast(object, value.integer)) return true;
    value.kind = GPULIB_VALUE_UNSIGNED;
    return nb::try_cast(object, value.unsigned_integer);
  } else {
    return false;
  }
  return true;
}

gpulib_value to_value(nb::handle object) {
  gpulib_value value{};
  if (to_value(object, value)) return value;
  if (PyLong_Check(object.ptr())) raise(GPULIB_ERROR_RANGE, "the integer does not fit 64 bits");
  raise(GPULIB_ERROR_TYPE,
        std::string("expected an array or a number, not ") + nb::inst_name(object).c_str());
}

void bind_array(nb::module_& module, nb::class_<Array>& array) {
  for (size_t i = 0; i < dtypes.size(); ++i) {
    dtypes[i] = python_part("numpy", "dtype")(dtype_names[i]).release();
    scalar_types[i] = nb::getattr(dtypes[i], "type").release();
  }
  module.def(
      "checked_dtype",
      [](nb::handle dtype) { return from_dtype(std::max<gpulib_dtype>(to_dtype(dtype), 0)); },
      nb::sig("def checked_dtype(dtype: object, /) -> numpy.dtype[typing.Any]"));

  const auto tuple_of = [](std::span<const int64_t> values) {
    auto tuple = nb::steal<nb::tuple>(PyTuple_New(std::ssize(values)));
    if (!tuple.is_valid()) throw nb::python_error();
    for (size_t i = 0; i < values.size(); ++i)
      PyTuple_SET_ITEM(tuple.ptr(), i, nb::int_(values[i]).release().ptr());
    return tuple;
  };
  const auto converted = [](const char* type) {
    return [type](const Array& self) { return python_part("builtins", type)(item(self)); };
  };
  array
      .def_prop_ro(
          "dtype", [](const Array& self) { return from_dtype(self.info().dtype); },
          nb::sig("def dtype(self) -> numpy.dtype[typing.Any]"))
      .def_prop_ro("device", [](const Array& self) { return Device{self.info().device}; })
      .def_prop_ro("ndim", [](const Array& self) { return self.info().rank; })
      .def_prop_ro("size", [](const Array& self) { return self.info().size; })
      .def_prop_ro(
          "shape",
          [=](const Array& self) {
            const gpulib_array_info info = self.info();
            return tuple_of(std::span(info.shape, info.rank));
          },
          nb::sig("def shape(self) -> tuple[int, ...]"))
      .def_prop_ro(
          "element_strides",
          [=](const Array& self) {
            const gpulib_array_info info = self.info();
            return tuple_of(std::span(info.strides, info.rank));
          },
          nb::sig("def element_strides(self) -> tuple[int, ...]"))
      .def("__len__",
           [](const Array& self) {
             if (self.info().rank == 0)
               raise(GPULIB_ERROR_TYPE, "an array of no dimensions has no length");
             return self.info().shape[0];
           })
      .def("item", item, nb::sig("def item(self) -> typing.Any"))
      .def("__bool__", converted("bool"), nb::sig("def __bool__(self) -> bool"))
      .def("__int__", converted("int"), nb::sig("def __int__(self) -> int"))
      .def("__float__", converted("float"), nb::sig("def __float__(self) -> float"))
      .def("__complex__", converted("complex"), nb::sig("def __complex__(self) -> complex"))
      .def(
          "__index__",
          [](const Array& self) {
            const gpulib_array_info info = self.info();
            if (info.rank > 0 || info.dtype < GPULIB_INT8 || info.dtype > GPULIB_UINT64)
              raise(GPULIB_ERROR_TYPE, "only an integer array of no dimensions can be an index");
            return item(self);
          },
          nb::sig("def __index__(self) -> int"));

  const std::string any = "typing.Any",
                    anything = "(self, *args: typing.Any, **kwargs: typing.Any) -> ";
  delegate(array, "__iter__", "iterate", "(self) -> typing.Iterator[Array]");
  delegate(array, "__repr__", "represent", "(self) -> str");
  delegate(array, "__str__", "show", "(self) -> str");
  delegate(array, "__format__", "format_array", "(self, spec: str, /) -> str");
  array.def(
      "__matmul__",
      [](nb::pointer_and_handle<Array> self, nb::handle other) {
        const Array* right = as_array(other);
        return right && right->info().device == self.p->info().device
                   ? to_object(make(gpulib_matrix_multiply, *self.p, false, *right, false))
                   : python_part("gpulib._methods", "matmul")(self.h, other);
      },
      nb::sig("def __matmul__(self, other: Array, /) -> Array"));
  delegate(array, "__rmatmul__", "reflected_matmul", "(self, other: Array, /) -> Array");
  delegate(array, "__imatmul__", "matmul_in_place", "(self, other: Array, /) -> Array");
  delegate(array, "__reduce__", "reduce_for_pickle", "(self) -> tuple[typing.Any, ...]");
  delegate(array, "__array_namespace__", "namespace",
           "(self, *, api_version: str | None = None) -> typing.Any");
  delegate(array, "__dlpack_device__", "dlpack_device", "(self) -> tuple[int, int]");
  delegate(array, "__dlpack__", "dlpack", anything + any);
  delegate(array, "__array__", "as_numpy", anything + "numpy.typing.NDArray[typing.Any]");
  delegate(array, "__array_ufunc__", "array_ufunc", anything + any);
  delegate(array, "__array_function__", "array_function", anything + any);
  delegate(array, "to_device", "to_device",
           "(self, device: Device | str, /, *, stream: object = None) -> Array");
  delegate(array, "tolist", "to_list", "(self) -> typing.Any");
  delegate_property(array, "mT", "matrix_transpose", "Array");
  delegate_property(array, "nbytes", "byte_count", "int");
  delegate_property(array, "__cuda_array_interface__", "cuda_array_interface",
                    "dict[str, typing.Any]");
}

}  // namespace gpulib::python
