#include "core/array/array.hpp"

#include "core/array/lowering.hpp"
#include "core/array/update.hpp"

namespace gpulib {
namespace {

Array computed_apart(Context& context, const Layout& frame, const Value& value) {
  Array result = Array::allocate(context, value.type(), frame);
  if (result.size() == 0) return result;
  Lowering lowering(context, Layout::packed({result.size()}));
  lowering.store(value, result.storage->memory());
  lowering.run();
  return result;
}

}  // namespace

Array Array::allocate(Context& context, DType dtype, const Layout& layout) {
  const int64_t count = checked_size(layout.shape);
  return {new Storage(context, count, dtype, context.allocate(count * size_of(dtype))), layout};
}

Array Array::pending(Context& context, const Layout& layout, Value value) {
  return {new Storage(context, checked_size(layout.shape), std::move(value)), layout};
}

Value Array::read(const Layout& frame) const {
  const int64_t count = storage->count();
  if (layout == frame && size() == count) return storage->read(false);
  const Layout view = layout.broadcast(frame.shape).permuted(memory_order(frame.strides)).merged();
  const bool each_once = view.size() == count && !view.repeats();
  const Value& value =
      each_once || view.size() == 0 ? storage->read(false) : storage->read_part(layout);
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

CommonFrame::CommonFrame(std::span<const Array* const> arrays) : first_(*arrays[0]) {
  const auto is_plain = [&](const Array* array) {
    return array->layout.is_exactly_packed(array->storage->count()) &&
           (array == &first_ ||
            (&array->context() == &first_.context() && array->shape() == first_.shape()));
  };
  if (!std::ranges::all_of(arrays, is_plain)) broadcast_ = common_frame(arrays);
}

Array copy(const Array& x) {
  const Layout frame = Layout::packed(x.shape());
  return Array::pending(x.context(), frame, x.read(frame));
}

Array scratch_copy(const Array& x) {
  const Layout frame = Layout::packed(x.shape());
  return computed_apart(x.context(), frame, x.read(frame));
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
  Value value = source.read(frame).cast(target.dtype());
  source.storage.reset();
  if (target.size() == 0) return;

  Storage& storage = *target.storage;
  if (target.fills_storage() && !storage.is_exposed()) {
    // The target is likelier than the source to be wanted later.
    if (!value.is_complex() && !value.re.node()->is_leaf()) value.re.node()->owner = nullptr;
    storage.rebind(value);
    return storage.settle_if_volatile();
  }
  const Layout destination = target.layout.permuted(memory_order(frame.strides));
  if (const auto box = Update::find_box(destination, storage))
    return Update::write(storage, *box, std::move(value));
  // Readers of the old contents are computed first. A value that reads what it replaces is staged.
  Lowering direct(context, destination);
  if (!direct.races_with(direct.store(value, storage.memory_for_writing()))) return direct.run();
  assign(target, computed_apart(context, frame, value));
}

}  // namespace gpulib
