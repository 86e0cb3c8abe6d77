// The commonest subscripts: slices, integers and None, or one array of indices.
// The package's Python code does the others.
#include <array>

#include "binding.hpp"

namespace gpulib::python {
namespace {

/// Nothing if the key is of another kind or is not valid.
std::optional<Array> plain_view(const Array& x, nb::handle key) {
  const gpulib_array_info info = x.info();
  PyObject* const single = key.ptr();
  const std::span<PyObject* const> items =
      PyTuple_CheckExact(single)
          ? std::span<PyObject* const>(&PyTuple_GET_ITEM(single, 0), PyTuple_GET_SIZE(single))
          : std::span(&single, 1);
  if (std::ssize(items) + info.rank > GPULIB_MAX_RANK) return {};
  std::array<gpulib_range, GPULIB_MAX_RANK> ranges;
  std::array<int64_t, GPULIB_MAX_RANK> shape;
  int axis = 0, rank = 0;
  bool reshapes = false;
  for (PyObject* item : items) {
    Py_ssize_t start = 0, stop = 0, step = 0;
    reshapes |= !PySlice_Check(item);
    if (item == Py_None) {
      shape[rank++] = 1;
      continue;
    }
    if (axis == info.rank) return {};
    const int64_t extent = info.shape[axis];
    if (PySlice_Check(item)) {
      if (PySlice_Unpack(item, &start, &stop, &step) < 0) throw nb::python_error();
      shape[rank] = PySlice_AdjustIndices(extent, &start, &stop, step);
      ranges[axis++] = {start, shape[rank++], step};
    } else if (PyLong_CheckExact(item) && nb::try_cast(nb::handle(item), start) &&
               start >= -extent && start < extent) {
      ranges[axis++] = {start < 0 ? start + extent : start, 1, 1};
    } else {
      return {};
    }
  }
  for (; axis < info.rank; ++axis) ranges[axis] = {0, shape[rank++] = info.shape[axis], 1};
  gpulib_array handle = 0;
  call_quickly(gpulib_slice, x, ranges.data(), info.rank, &handle);
  Array view(handle);
  if (!reshapes) return view;
  call_quickly(gpulib_reshape, view, rank, shape.data(), GPULIB_ROW_MAJOR, false, &handle);
  return Array(handle);
}

/// 0 unless the key is an array of indices for the first axis.
gpulib_array index_array(const Array& x, nb::handle key) {
  const Array* index = as_array(key);
  const gpulib_dtype type = index && x.info().rank > 0 ? index->info().dtype : GPULIB_NO_DTYPE;
  return type >= GPULIB_INT8 && type <= GPULIB_UINT64 ? *index : gpulib_array{0};
}

nb::object get_item(nb::handle self, nb::handle key) {
  if (!as_array(self)) raise(GPULIB_ERROR_TYPE, "only an array can be indexed");
  const Array& x = *as_array(self);
  if (auto view = plain_view(x, key)) return to_object(std::move(*view));
  if (const gpulib_array index = index_array(x, key))
    return to_object(make(gpulib_gather, x, 0, &index, 1, GPULIB_INDEX_CHECK));
  return python_part("gpulib._indexing", "get_item")(self, key);
}

void set_item(nb::handle self, nb::handle key, nb::handle value) {
  const auto& x = nb::cast<const Array&>(self);
  const Array* source = as_array(value);
  if (source && source->info().device == x.info().device) {
    const gpulib_value given = to_value(value);
    const auto view = plain_view(x, key);
    if (view && source->info().rank <= view->info().rank) return call(gpulib_assign, *view, &given);
    if (const gpulib_array index = index_array(x, key))
      return call(gpulib_scatter, x, 0, &index, 1, GPULIB_INDEX_CHECK, &given);
  }
  python_part("gpulib._indexing", "set_item")(self, key, value);
}

}  // namespace

void bind_subscripts(nb::class_<Array>& array) {
  array
      .def("__getitem__", get_item, nb::arg().none(),
           nb::sig("def __getitem__(self, key: object, /) -> Array"))
      .def("__setitem__", set_item, nb::arg().none(), nb::arg().none(),
           nb::sig("def __setitem__(self, key: object, value: object, /) -> None"));
  // As for the commonest operators, Python's way to the method would cost as much as a slice.
  array_type->tp_as_mapping->mp_subscript = [](PyObject* self, PyObject* key) {
    return in_slot([&] { return get_item(self, key); });
  };
}

}  // namespace gpulib::python
