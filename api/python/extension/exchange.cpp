// Copies to and from host memory, and memory shared with other libraries.
#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>

#include <array>
#include <atomic>

#include "binding.hpp"

namespace gpulib::python {
namespace {

using Tensor = nb::ndarray<nb::ro>;

/// Keeps another library's memory alive. Finished ones form a list that any thread may add to.
struct Owner {
  nb::object object;
  Owner* next = nullptr;
};
std::atomic<Owner*> finished_owners;

void finish(void* pointer) {
  auto* owner = static_cast<Owner*>(pointer);
  owner->next = finished_owners;
  while (!finished_owners.compare_exchange_weak(owner->next, owner)) {
  }
}

nb::dlpack::dtype dlpack_type(gpulib_dtype dtype) {
  using Code = nb::dlpack::dtype_code;
  const Code code = dtype == GPULIB_BOOL       ? Code::Bool
                    : dtype < GPULIB_UINT8     ? Code::Int
                    : dtype < GPULIB_FLOAT32   ? Code::UInt
                    : dtype < GPULIB_COMPLEX64 ? Code::Float
                                               : Code::Complex;
  return {static_cast<uint8_t>(code),
          static_cast<uint8_t>(8 * nb::cast<int>(from_dtype(dtype).attr("itemsize"))), 1};
}

gpulib_dtype element_type(nb::dlpack::dtype given) {
  for (gpulib_dtype dtype = GPULIB_BOOL; dtype <= GPULIB_COMPLEX128; ++dtype) {
    if (dlpack_type(dtype) == given) return dtype;
  }
  raise(GPULIB_ERROR_TYPE, "gpulib has no element type for this tensor's");
}

Array wrap(nb::handle device, uintptr_t address, gpulib_dtype dtype, const Dims& shape,
           const std::optional<Dims>& strides, bool read_only, nb::object object) {
  auto owner = std::make_unique<Owner>(std::move(object));
  if (strides && strides->size() != shape.size())
    raise(GPULIB_ERROR_VALUE, "the strides do not match the shape");
  Array array =
      make(gpulib_wrap, to_device(device), reinterpret_cast<void*>(address), dtype, shape.size(),
           shape.data(), strides ? strides->data() : nullptr, read_only, finish, owner.get());
  static_cast<void>(owner.release());
  return array;
}

Array wrap_tensor(nb::handle device, nb::handle object) {
  nb::ndarray<> writable;
  Tensor tensor;
  const bool read_only = !nb::try_cast(object, writable, false);
  if (!read_only) tensor = Tensor(writable);
  if (read_only && !nb::try_cast(object, tensor, false))
    raise(GPULIB_ERROR_TYPE, "the object's memory cannot be shared through DLPack");
  const nb::capsule keeper(new Tensor(tensor),
                           [](void* held) noexcept { delete static_cast<Tensor*>(held); });
  return wrap(device, reinterpret_cast<uintptr_t>(tensor.data()), element_type(tensor.dtype()),
              Dims(tensor.shape_ptr(), tensor.shape_ptr() + tensor.ndim()),
              Dims(tensor.stride_ptr(), tensor.stride_ptr() + tensor.ndim()), read_only, keeper);
}

std::pair<uintptr_t, bool> export_pointer(const Array& array) {
  void* pointer = nullptr;
  const auto read_only = query<int32_t>(gpulib_export, array, &pointer);
  return {reinterpret_cast<uintptr_t>(pointer), read_only != 0};
}

nb::object export_tensor(nb::handle object, int device_type, int device_id) {
  const auto& array = nb::cast<const Array&>(object);
  const gpulib_array_info info = array.info();
  const std::vector<size_t> shape(info.shape, info.shape + info.rank);
  const auto exported = export_pointer(array);
  const auto describe = [&]<typename... Options>() {
    return nb::cast(nb::ndarray<nb::array_api, Options...>(
                        reinterpret_cast<void*>(exported.first), shape.size(), shape.data(), object,
                        info.strides, dlpack_type(info.dtype), device_type, device_id),
                    nb::rv_policy::reference);
  };
  return exported.second ? describe.operator()<nb::ro>() : describe.operator()<>();
}

}  // namespace

void release_finished_owners() {
  if (!finished_owners.load(std::memory_order_relaxed)) return;
  const nb::error_scope pending_exception;
  for (Owner* owner = finished_owners.exchange(nullptr); owner;)
    delete std::exchange(owner, owner->next);
}

void bind_exchange(nb::module_& module) {
  module.def(
      "upload",
      [](nb::handle device, const nb::ndarray<nb::ro, nb::any_contig, nb::device::cpu>& data,
         nb::handle dtype, bool column_major) {
        return make(gpulib_put, to_device(device), data.data(), to_dtype(dtype), data.ndim(),
                    data.shape_ptr(), column_major ? GPULIB_COLUMN_MAJOR : GPULIB_ROW_MAJOR);
      },
      "device"_a.none(), "data"_a, "dtype"_a, "column_major"_a,
      nb::sig(
          "def upload(device: object, data: object, dtype: object, column_major: bool) -> Array"));
  module.def(
      "download",
      [](const Array& array, const nb::ndarray<nb::c_contig, nb::device::cpu>& data) {
        call(gpulib_get, array, data.data(), data.nbytes(), GPULIB_ROW_MAJOR);
      },
      "array"_a, "data"_a.noconvert(), nb::sig("def download(array: Array, data: object) -> None"));
  module.def(
      "wrap_pointer",
      [](nb::handle device, uintptr_t address, nb::handle dtype, const Dims& shape,
         const std::optional<Dims>& strides, bool read_only, nb::object owner) {
        return wrap(device, address, to_dtype(dtype), shape, strides, read_only, std::move(owner));
      },
      "device"_a, "address"_a, "dtype"_a, "shape"_a, "strides"_a.none(), "read_only"_a, "owner"_a);
  module.def("wrap_tensor", wrap_tensor);
  module.def("export_pointer", export_pointer);
  module.def(
      "export_tensor", export_tensor,
      nb::sig(
          "def export_tensor(array: Array, device_type: int, device_id: int, /) -> typing.Any"));
}

}  // namespace gpulib::python
