#include "core/ops/transfer.hpp"

namespace gpulib {
namespace {

/// Fills `target` by calling `write(address)` for a packed copy of it, on `stream`.
template <typename Write>
void overwrite(const Array& target, const StreamPtr& stream, Write write) {
  if (target.size() == 0) return;
  if (!target.layout.is_packed()) {
    Array staged =
        Array::allocate(target.context(), target.dtype(), Layout::packed(target.shape()));
    overwrite(staged, stream, write);
    return assign(target, std::move(staged));
  }
  Storage& storage = *target.storage;
  MemoryPtr memory =
      target.fills_storage() ? storage.memory_for_replacing() : storage.memory_for_writing();
  memory->use(stream, true);
  write(memory->address() + target.layout.offset * size_of(target.dtype()));
  storage.rebind(std::move(memory));
}

}  // namespace

void put(const Array& target, const void* data, const StreamPtr& stream, bool wait) {
  overwrite(target, stream, [&](Address address) {
    target.context().device().upload(address, data, target.bytes(), stream.get(), wait);
  });
}

void get(const Array& source, void* data, const StreamPtr& stream, bool wait) {
  if (source.size() == 0) return;
  const Array ready = packed(source, stream);
  source.context().device().download(data, ready.address(), ready.bytes(), stream.get(), wait);
}

Scalar get_scalar(const Array& x) {
  std::array<Bits, 2> bits{};
  const DType type = x.dtype();
  get(type == GPULIB_COMPLEX64 ? cast(x, GPULIB_COMPLEX128) : x, bits.data());
  if (is_complex(type)) return {from_bits<double>(bits[0]), from_bits<double>(bits[1])};
  if (type == GPULIB_BOOL) return bits[0] != 0;
  if (is_unsigned(type)) return bits[0];
  if (is_signed(type)) return from_bits<int64_t>(cast_bits(bits[0], type, GPULIB_INT64));
  return from_bits<double>(cast_bits(bits[0], type, GPULIB_FLOAT64));
}

int64_t get_integer(const Array& x) {
  return from_bits<int64_t>(get_scalar(x).part(0, GPULIB_INT64));
}

Array copy_to(Context& context, const Array& source) {
  Context& origin = source.context();
  const Dims order = memory_order(common_frame(std::array{&source}).strides);
  const Array from = packed(source.with(source.layout.permuted(order)));
  const Array to = Array::allocate(context, source.dtype(), Layout::packed(from.shape()));
  origin.device().synchronize(nullptr);
  overwrite(to, nullptr, [&](Address address) {
    if (&origin.backend() == &context.backend()) {
      context.device().copy(address, from.address(), from.bytes(), nullptr);
      context.device().synchronize(nullptr);
    } else if (origin.properties().host_addressable) {
      context.device().upload(address, pointer_to(from.address()), from.bytes(), nullptr, true);
    } else if (context.properties().host_addressable) {
      get(from, pointer_to(address));
    } else {
      const auto relay = std::make_unique_for_overwrite<std::byte[]>(from.bytes());
      get(from, relay.get());
      context.device().upload(address, relay.get(), from.bytes(), nullptr, true);
    }
  });
  return to.with(to.layout.permuted(inverse_permutation(order)));
}

}  // namespace gpulib
