#include "core/array/array.hpp"

#include "core/array/lowering.hpp"

namespace gpulib {

Array Array::allocate(Context& context, DType dtype, const Layout& layout) {
  const int64_t count = checked_size(layout.shape);
  return {
      std::make_shared<Storage>(context, count, dtype, context.allocate(count * size_of(dtype))),
      layout};
}

Array Array::pending(Context& context, const Layout& layout, Value value) {
  return {std::make_shared<Storage>(context, checked_size(layout.shape), std::move(value)), layout};
}

Value Array::read(const Layout& frame) const {
  const int64_t count = storage->count();
  if (layout == frame && size() == count) return storage->read(false);
  const Layout view = layout.broadcast(frame.shape).permuted(memory_order(frame.strides)).merged();
  const bool each_once = view.size() == count && !view.repeats();
  const Value& value = storage->read(!each_once && view.size() > 0);
  if (each_once && view.is_packed()) return value;
  return value.each_part([&](const Expr& part) { return part.through(view); });
}

Layout common_frame(std::span<const Array* const> arrays) {
  const Array& first = *arrays[0];
  Dims shape = first.shape();
  for (const Array* other : arrays.subspan(1)) {
    require_same_context(first.context(), other->context());
    if (other->shape() != shape) shape = broadcast_shapes(shape, other->shape());
  }
  for (const Array* model : arrays) {
    if (model->shape() != shape || model->layout.repeats()) continue;
    if (model->layout.is_packed()) break;
    return Layout::packed_like(shape, model->layout.strides);
  }
  checked_size(shape);
  return Layout::packed(shape);
}

Array copy(const Array& x) {
  const Layout frame = Layout::packed(x.shape());
  return Array::pending(x.context(), frame, x.read(frame));
}

Array cast(const Array& x, DType to) {
  return x.dtype() == to ? x : map([&](const Value& value) { return value.cast(to); }, x);
}

Array packed(const Array& x, const StreamPtr& stream) {
  const bool usable = x.layout.is_packed() && (x.fills_storage() || !x.storage->is_pending());
  Array result = usable ? x : copy(x);
  result.storage->memory()->use(stream, false);
  return result;
}

void assign(const Array& target, Array source) {
  Context& context = target.context();
  require_same_context(context, source.context());
  if (source.storage == target.storage && source.layout == target.layout) return;
  if (target.layout.repeats()) fail(GPULIB_ERROR_VALUE, "cannot write to a broadcast view");
  if (is_complex(source.dtype()) && !is_complex(target.dtype())) {
    fail(GPULIB_ERROR_TYPE, "cannot write {} into {}: the imaginary part would be lost",
         name_of(source.dtype()), name_of(target.dtype()));
  }
  const Layout frame = Layout::packed_like(target.shape(), target.layout.strides);
  const Value value = source.read(frame).cast(target.dtype());
  source.storage.reset();
  if (target.size() == 0) return;

  Storage& storage = *target.storage;
  if (target.fills_storage() && !storage.is_exposed()) {
    storage.rebind(value);
    return storage.settle_if_volatile();
  }
  const MemoryPtr memory = storage.memory_for_writing();
  const Layout destination = target.layout.permuted(memory_order(frame.strides));
  Lowering direct(context, destination);
  if (!direct.races_with(direct.store(value, memory))) return direct.run();

  const Array staged = Array::allocate(context, target.dtype(), frame);
  Lowering staging(context, Layout::packed(destination.shape));
  staging.store(value, staged.storage->memory());
  staging.run();
  assign(target, staged);
}

}  // namespace gpulib
