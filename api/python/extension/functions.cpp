// The C API's other array functions, as they are. The package's Python code gives them their public
// forms.
#include <nanobind/stl/tuple.h>

#include "binding.hpp"

namespace gpulib::python {
namespace {

using Arrays = std::vector<const Array*>;
using Object = nb::handle;

std::vector<gpulib_array> handles_of(const Arrays& arrays) {
  std::vector<gpulib_array> handles;
  for (const Array* array : arrays) {
    if (!array) raise(GPULIB_ERROR_TYPE, "expected an array, not None");
    handles.push_back(*array);
  }
  return handles;
}

/// The temporary lasts to the end of the call that it is passed to.
struct ValueOf {
  explicit ValueOf(Object object) : value(to_value(object)) {}
  operator const gpulib_value*() const { return &value; }
  gpulib_value value;
};

void bind_constants(nb::module_& module) {
#define CONSTANT(name) module.attr(#name) = int{GPULIB_##name}
  CONSTANT(SUM), CONSTANT(PRODUCT);
  CONSTANT(INDEX_CHECK), CONSTANT(INDEX_CLIP), CONSTANT(INDEX_WRAP), CONSTANT(MAX_RANK);
  CONSTANT(FFT_FORWARD), CONSTANT(FFT_INVERSE), CONSTANT(FFT_FROM_REAL), CONSTANT(FFT_TO_REAL);
  CONSTANT(SCALE_NONE), CONSTANT(SCALE_SQRT_N), CONSTANT(SCALE_N);
}

/// `maker` takes a device, a type, a rank and a shape.
template <typename Maker>
void add_maker(nb::module_& module, const std::string& name, Maker maker) {
  const std::string declaration =
      "def " + name +
      "(shape: int | typing.Iterable[int], *, dtype: typing.Any = None, "
      "device: Device | str | None = None) -> Array";
  module.def(
      name.c_str(),
      [maker](Object extents, Object dtype, Object where) {
        const Dims shape = to_dims(extents);
        return maker(to_device(where), dtype.is_none() ? GPULIB_FLOAT64 : to_dtype(dtype),
                     shape.size(), shape.data());
      },
      "shape"_a, nb::kw_only(), "dtype"_a = nb::none(), "device"_a = nb::none(),
      nb::sig(declaration.c_str()));
}

void bind_creation(nb::module_& m) {
  const auto device = "device"_a.none();
  add_maker(m, "empty",
            [](auto... layout) { return make(gpulib_allocate, layout..., GPULIB_ROW_MAJOR); });
  add_maker(m, "zeros", [](auto... layout) { return make_quickly(gpulib_zeros, layout...); });
  add_maker(m, "ones", [](auto... layout) {
    const gpulib_value one{.kind = GPULIB_VALUE_INTEGER, .integer = 1};
    return make_quickly(gpulib_full, layout..., &one);
  });
  m.def(
      "full",
      [](Object where, Object dtype, const Dims& shape, Object value) {
        return make(gpulib_full, to_device(where), to_dtype(dtype), shape.size(), shape.data(),
                    ValueOf(value));
      },
      device, "dtype"_a, "shape"_a, "value"_a);
  m.def(
      "arange",
      [](Object where, Object dtype, int64_t count, Object start, Object step) {
        return make(gpulib_arange, to_device(where), to_dtype(dtype), count, ValueOf(start),
                    ValueOf(step));
      },
      device, "dtype"_a, "count"_a, "start"_a, "step"_a);
  m.def(
      "linspace",
      [](Object where, Object dtype, int64_t count, Object start, Object stop, bool endpoint) {
        return make(gpulib_linspace, to_device(where), to_dtype(dtype), count, ValueOf(start),
                    ValueOf(stop), endpoint);
      },
      device, "dtype"_a, "count"_a, "start"_a, "stop"_a, "endpoint"_a);
  m.def(
      "random",
      [](Object where, Object dtype, const Dims& shape, bool normal, uint64_t seed,
         uint64_t offset) {
        return make(normal ? gpulib_randomn : gpulib_randomu, to_device(where), to_dtype(dtype),
                    shape.size(), shape.data(), seed, offset);
      },
      device, "dtype"_a, "shape"_a, "normal"_a, "seed"_a, "offset"_a);
  m.def("copy", [](const Array& x) { return make(gpulib_copy, x); });
  m.def("copy_to",
        [](const Array& x, Object where) { return make(gpulib_copy_to, x, to_device(where)); });
  m.def("copy_into", [](const Array& x, const Array& target) {
    gpulib_array result = target;
    call(gpulib_copy, x, &result);
  });
  m.def(
      "cast",
      [](const Array& x, Object dtype) { return make_quickly(gpulib_cast, x, to_dtype(dtype)); },
      nb::sig("def cast(x: Array, dtype: object, /) -> Array"));
  m.def(
      "promote",
      [](const std::vector<Object>& dtypes, const std::vector<Object>& numbers) {
        std::vector<gpulib_dtype> types(dtypes.size());
        std::vector<gpulib_value> values(numbers.size());
        std::ranges::transform(dtypes, types.begin(), to_dtype);
        std::ranges::transform(numbers, values.begin(),
                               [](Object number) { return to_value(number); });
        return from_dtype(query<gpulib_dtype>(gpulib_result_type, types.data(), types.size(),
                                              values.data(), values.size()));
      },
      nb::sig("def promote(dtypes: list[typing.Any], numbers: list[typing.Any], /) -> "
              "numpy.dtype[typing.Any]"));
}

void bind_rearrangement(nb::module_& m) {
  m.def("sliced",
        [](const Array& x, const std::vector<std::tuple<int64_t, int64_t, int64_t>>& ranges) {
          std::vector<gpulib_range> given(ranges.size());
          std::ranges::transform(ranges, given.begin(), [](const auto& range) {
            return std::make_from_tuple<gpulib_range>(range);
          });
          return make(gpulib_slice, x, given.data(), given.size());
        });
  m.def("transpose", [](const Array& x, const Dims& axes) {
    return make(gpulib_transpose, x, listed(axes), axes.size());
  });
  m.def("reshape", [](const Array& x, const Dims& shape, bool may_copy) {
    return make(gpulib_reshape, x, shape.size(), shape.data(), GPULIB_ROW_MAJOR, may_copy);
  });
  m.def("broadcast", [](const Array& x, const Dims& shape) {
    return make(gpulib_broadcast, x, shape.size(), shape.data());
  });
  m.def("assign",
        [](const Array& target, Object source) { call(gpulib_assign, target, ValueOf(source)); });
  m.def(
      "select",
      [](const Array& condition, Object a, Object b) {
        return make_quickly(gpulib_select, condition, ValueOf(a), ValueOf(b));
      },
      nb::sig("def select(condition: Array, a: object, b: object, /) -> Array"));
  m.def("shift", [](const Array& x, const Dims& shifts) {
    return make(gpulib_shift, x, shifts.data(), shifts.size());
  });
  m.def("concatenate", [](const Arrays& arrays, int64_t axis) {
    return make(gpulib_concatenate, handles_of(arrays).data(), arrays.size(), axis);
  });
  m.def("repeat", [](const Array& x, const Array& counts, int64_t axis) {
    return make(gpulib_repeat, x, counts, axis);
  });
  m.def("band", [](const Array& x, int64_t lowest, int64_t highest) {
    return make(gpulib_band, x, lowest, highest);
  });
  m.def("gather", [](const Array& x, int64_t axis, const Arrays& indices, int mode) {
    return make(gpulib_gather, x, axis, handles_of(indices).data(), indices.size(), mode);
  });
  m.def("scatter",
        [](const Array& x, int64_t axis, const Arrays& indices, int mode, Object values) {
          call(gpulib_scatter, x, axis, handles_of(indices).data(), indices.size(), mode,
               ValueOf(values));
        });
  m.def("flat_nonzero", [](const Array& x) { return make(gpulib_where, x, GPULIB_ROW_MAJOR); });
}

void bind_algorithms(nb::module_& m) {
  using Axes = std::optional<Dims>;
  const auto axes = "axes"_a.none(), dtype = "dtype"_a.none();
  m.def(
      "variance",
      [](const Array& x, const Axes& over, bool keep, double correction) {
        return make(gpulib_variance, x, listed(over), count_of(over), keep, correction);
      },
      "x"_a, axes, "keep"_a, "correction"_a);
  m.def(
      "accumulate",
      [](int kind, const Array& x, int64_t axis, Object type) {
        return make(gpulib_accumulate, kind, x, axis, to_dtype(type));
      },
      "kind"_a, "x"_a, "axis"_a, dtype);
  m.def("sort", [](const Array& x, int64_t axis, bool descending) {
    return make(gpulib_sort, x, axis, descending);
  });
  m.def("argsort", [](const Array& x, int64_t axis, bool descending) {
    return make(gpulib_argsort, x, axis, descending);
  });
  m.def("search_sorted", [](const Array& sorted, const Array& values, bool after) {
    return make(gpulib_search_sorted, sorted, values, after);
  });
  m.def("unique", [](const Array& x) {
    gpulib_array parts[4] = {};
    call(gpulib_unique, x, &parts[0]);
    return std::tuple(Array(parts[0]), Array(parts[1]), Array(parts[2]), Array(parts[3]));
  });
  m.def("histogram", [](const Array& x, int64_t bins, double low, double high) {
    return make(gpulib_histogram, x, bins, low, high);
  });
  m.def("matmul", [](const Array& a, const Array& b) {
    return make(gpulib_matrix_multiply, a, false, b, false);
  });
  m.def(
      "fft",
      [](int kind, const Array& x, const Dims& over, const Axes& lengths, int scale) {
        if (lengths && lengths->size() != over.size())
          raise(GPULIB_ERROR_VALUE, "an FFT needs one length for each axis");
        return make(gpulib_fft, kind, x, listed(over), listed(lengths), over.size(), scale);
      },
      "kind"_a, "x"_a, "axes"_a, "lengths"_a.none(), "scale"_a);
  m.def("interpolate", [](const Array& x, const Arrays& coordinates) {
    return make(gpulib_interpolate, x, handles_of(coordinates).data(), coordinates.size());
  });
  m.def("congrid", [](const Array& x, const Dims& shape, bool linear, bool minus_one) {
    return make(gpulib_congrid, x, shape.size(), shape.data(), linear, minus_one);
  });
  m.def("rebin", [](const Array& x, const Dims& shape, bool sample) {
    return make(gpulib_rebin, x, shape.size(), shape.data(), sample);
  });
  m.def("synchronize", [](const Arrays& arrays) {
    call(gpulib_synchronize, 0, handles_of(arrays).data(), arrays.size());
  });
}

}  // namespace

void bind_functions(nb::module_& module) {
  bind_constants(module);
  bind_creation(module);
  bind_rearrangement(module);
  bind_algorithms(module);
}

}  // namespace gpulib::python
