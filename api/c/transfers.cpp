// Allocating arrays, and moving them between the host, devices and other libraries.
#include "api/c/call.hpp"
#include "core/ops/transfer.hpp"
#include "core/ops/views.hpp"

using namespace gpulib;
using namespace gpulib::api;

namespace {

Array allocate(Context& context, DType dtype, Dims shape, gpulib_order order) {
  if (order == GPULIB_COLUMN_MAJOR) std::ranges::reverse(shape);
  return in_order(Array::allocate(context, dtype, Layout::packed(shape)), order);
}

void check_host_memory(const Array& array, const void* data, int64_t bytes) {
  if (bytes < array.bytes()) {
    fail(GPULIB_ERROR_VALUE, "the host memory has {} bytes, and {} of shape {} need {}", bytes,
         name_of(array.dtype()), describe(array.shape()), array.bytes());
  }
  if (array.size() > 0) required(static_cast<const char*>(data), "data");
}

void copy_across(gpulib_array x, Context* destination, gpulib_array* result) {
  Context& origin = context_of(HandleKind::array, x);
  if (required(result, "result") != 0) destination = &context_of(HandleKind::array, *result);
  Call call;
  if (!destination || destination == &origin) {
    const Array& source = call.array(x);
    return call.deliver(
        *result != 0 ? Array(source) : map([](const Value& value) { return value; }, source),
        result);
  }
  const std::scoped_lock both(origin.mutex, destination->mutex);
  Call reading;
  call.use(*destination);
  call.deliver(copy_to(*destination, reading.array(x)), result);
}

}  // namespace

gpulib_status gpulib_get_array_info(gpulib_array array, gpulib_array_info* info) {
  return to_status([&] {
    required(info, "info");
    peek(HandleKind::array, array, [&](const Slot& slot) {
      const Array& found = *slot.array;
      info->device = device_handle(*slot.context);
      info->dtype = found.dtype();
      info->rank = found.rank();
      info->size = found.size();
      std::ranges::copy(found.shape(), info->shape);
      std::ranges::copy(found.layout.strides, info->strides);
    });
  });
}

gpulib_status gpulib_allocate(gpulib_device device, gpulib_dtype dtype, int32_t rank,
                              const int64_t* shape, gpulib_order order, gpulib_array* array) {
  return entry([&](Call& call) {
    call.publish(allocate(call.device(device), checked_dtype(dtype), shape_of(shape, rank), order),
                 array);
  });
}

gpulib_status gpulib_put(gpulib_device device, const void* data, gpulib_dtype dtype, int32_t rank,
                         const int64_t* shape, gpulib_order order, gpulib_array* result) {
  return entry([&](Call& call) {
    const Dims extents = shape_of(shape, rank);
    const auto fill = [&](const Array& target) {
      check_host_memory(target, data, target.bytes());
      order == GPULIB_ROW_MAJOR ? put(target, data) : put(in_order(target, order), data);
    };
    if (required(result, "result") != 0) {
      const Array& target = call.array(*result);
      if (target.dtype() == dtype && target.shape() == extents) return fill(target);
    }
    Array fresh = allocate(call.device_for(device, result), checked_dtype(dtype), extents, order);
    fill(fresh);
    call.deliver(std::move(fresh), result);
  });
}

gpulib_status gpulib_get(gpulib_array array, void* data, int64_t bytes, gpulib_order order) {
  return entry([&](Call& call) {
    const Array& source = call.array(array);
    check_host_memory(source, data, bytes);
    get(in_order(source, order), data);
  });
}

gpulib_status gpulib_get_scalar(gpulib_array array, gpulib_value* value) {
  return entry([&](Call& call) {
    const Array& source = call.array(array);
    if (source.size() != 1)
      fail(GPULIB_ERROR_VALUE, "an array of shape {} is not a single number",
           describe(source.shape()));
    const Scalar scalar = get_scalar(source);
    const DType type = scalar.type();
    required(value, "value").kind = type == GPULIB_BOOL ? GPULIB_VALUE_BOOL
                                    : is_signed(type)   ? GPULIB_VALUE_INTEGER
                                    : is_unsigned(type) ? GPULIB_VALUE_UNSIGNED
                                    : is_floating(type) ? GPULIB_VALUE_REAL
                                                        : GPULIB_VALUE_COMPLEX;
    value->unsigned_integer = scalar.part(0, real_type(type));
    value->imaginary = scalar.imaginary();
  });
}

gpulib_status gpulib_put_async(gpulib_array array, const void* data, int64_t bytes,
                               gpulib_stream stream) {
  return entry([&](Call& call) {
    const Array& target = call.array(array);
    check_host_memory(target, data, bytes);
    put(target, data, call.stream(stream), false);
  });
}

gpulib_status gpulib_get_async(gpulib_array array, void* data, int64_t bytes,
                               gpulib_stream stream) {
  return entry([&](Call& call) {
    const Array& source = call.array(array);
    check_host_memory(source, data, bytes);
    get(source, data, call.stream(stream), false);
  });
}

gpulib_status gpulib_copy(gpulib_array x, gpulib_array* result) {
  return entry([&] { copy_across(x, nullptr, result); });
}

gpulib_status gpulib_copy_to(gpulib_array x, gpulib_device device, gpulib_array* result) {
  return entry([&] { copy_across(x, &find_device(device), result); });
}

gpulib_status gpulib_wrap(gpulib_device device, void* pointer, gpulib_dtype dtype, int32_t rank,
                          const int64_t* shape, const int64_t* strides, int32_t read_only,
                          void (*release)(void*), void* user, gpulib_array* array) {
  return entry([&](Call& call) {
    Context& context = call.device(device);
    Layout layout = Layout::packed(shape_of(shape, rank));
    const int size = size_of(checked_dtype(dtype));
    int64_t count = 0;
    if (layout.size() > 0) {
      required(static_cast<char*>(pointer), "pointer");
      const int alignment =
          context.properties().host_addressable ? size_of(real_type(dtype)) : size;
      if (address_of(pointer) % alignment != 0)
        fail(GPULIB_ERROR_VALUE, "the pointer {} is not aligned for {}", pointer, name_of(dtype));
      if (strides) layout.strides = dims(strides, rank, "strides");
      for (int d = 0; d < rank; ++d)
        checked_size({layout.shape[d], std::abs(std::max(layout.strides[d], -INT64_MAX))});
      const auto [lowest, highest] = layout.extremes();
      layout.offset = -lowest;
      count = checked_size({highest - lowest + 1});
    }
    const auto adopted = std::make_shared<bool>(false);
    MemoryPtr memory = context.wrap(address_of(pointer) - layout.offset * size, count * size, [=] {
      if (*adopted && release) release(user);
    });
    memory->read_only = read_only != 0;
    call.publish({new Storage(context, count, dtype, std::move(memory)), layout}, array);
    *adopted = true;
  });
}

gpulib_status gpulib_export(gpulib_array array, void** pointer, int32_t* read_only) {
  return entry([&](Call& call) {
    const Array& exported = call.array(array);
    required(pointer, "pointer");
    const MemoryPtr& memory = exported.storage->expose();
    memory->use(nullptr, true);
    *pointer = exported.size() == 0 ? nullptr : pointer_to(exported.address());
    if (read_only) *read_only = memory->read_only || exported.layout.repeats();
  });
}
