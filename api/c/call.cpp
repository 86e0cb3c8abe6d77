#include "api/c/call.hpp"

#include "core/ops/creation.hpp"

namespace gpulib::api {

Call::~Call() {
  if (!context_) return;
  if (--context_->api.open_calls == 0 && context_->api.first_kept_slot != 0)
    release_kept(*context_);
  context_->mutex.unlock();
}

Context& Call::open(Context& context) {
  if (context_) require_same_context(*context_, context);
  if (!context.mutex.try_lock()) {
    announce_wait();
    context.mutex.lock();
  }
  ++context.api.open_calls;
  return *(context_ = &context);
}

void Call::free(gpulib_handle handle) {
  const HandleKind kind = kind_of(handle);
  if (kind == HandleKind::device) return void(find_slot(kind, handle));
  if (kind != HandleKind::array) announce_wait();
  Slot& freed = slot(kind, handle);
  // A call from a callback must not take away what the outer call is using.
  remove_handle(freed, context_->api.open_calls > 1);
}

Context& Call::device_for(gpulib_device handle, const gpulib_array* result) {
  return required(result, "result") == 0 ? device(handle) : array(*result).context();
}

std::vector<Array> Call::arrays(const gpulib_array* handles, int32_t count) {
  std::vector<Array> found;
  for (const gpulib_array handle : items(handles, count, "arrays")) found.push_back(array(handle));
  return found;
}

[[gnu::flatten]] Operand Call::operand(const gpulib_value* value) {
  if (required(value, "value").kind == GPULIB_VALUE_ARRAY) return array(value->array);
  return scalar_of(value);
}

Array Call::array_or_number(const gpulib_value* value, DType dtype) {
  const Operand given = operand(value);
  return given.array ? *given.array : full(*context_, dtype, {}, given.scalar);
}

StreamPtr Call::stream(gpulib_stream handle) {
  return handle == 0 ? nullptr : find<StreamPtr>(HandleKind::stream, handle);
}

void Call::deliver(Array&& value, gpulib_array* result) {
  if (required(result, "result") == 0) return publish(std::move(value), result);
  assign(array(*result), std::move(value));
}

void Call::publish(Array&& value, gpulib_array* handle) {
  required(handle, "result");
  Context& context = value.context();
  if (value.storage->is_pending()) {
    context.check_capacity(value.storage->bytes());
    value.storage->settle_if_volatile();
  }
  *handle = add_handle(std::move(value));
}

Dims dims(const int64_t* values, int32_t count, std::string_view name) {
  if (count > GPULIB_MAX_RANK)
    fail(GPULIB_ERROR_VALUE, "{} dimensions are too many; the limit is {}", count,
         int{GPULIB_MAX_RANK});
  items(values, count, name);
  return {values, values + count};
}

Dims shape_of(const int64_t* extents, int32_t rank) {
  Dims shape = dims(extents, rank, "shape");
  checked_size(shape);
  return shape;
}

DType checked_dtype(gpulib_dtype dtype) {
  if (dtype < 0 || dtype >= dtype_count)
    fail(GPULIB_ERROR_TYPE, "{} is not an element type", dtype);
  return dtype;
}

Scalar scalar_of(const gpulib_value* value) {
  switch (required(value, "value").kind) {
    case GPULIB_VALUE_BOOL: return value->integer != 0;
    case GPULIB_VALUE_INTEGER: return value->integer;
    case GPULIB_VALUE_UNSIGNED: return value->unsigned_integer;
    case GPULIB_VALUE_REAL: return value->real;
    case GPULIB_VALUE_COMPLEX: return {value->real, value->imaginary};
    default:
      fail(GPULIB_ERROR_TYPE, "a number is needed, and the value is of kind {}", value->kind);
  }
}

}  // namespace gpulib::api
