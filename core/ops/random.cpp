// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). The seed is the key, and block b of the
// stream has the counter (b mod 2^32, b / 2^32, 0, 0).
#include <numbers>

#include "core/array/lowering.hpp"
#include "core/base/numbers.hpp"
#include "core/ops/creation.hpp"

namespace gpulib {
namespace {

using Block = std::array<Expr, 4>;

Expr low_word(const Expr& wide) { return wide.cast(GPULIB_UINT32); }
Expr high_word(const Expr& wide) { return low_word(wide >> 32); }

Expr joined(const Expr& low, const Expr& high) {
  return high.cast(GPULIB_UINT64) << 32 | low.cast(GPULIB_UINT64);
}

Block philox(const Expr& counter, uint64_t seed) {
  const Expr zero = Expr::constant(GPULIB_UINT32, 0);
  Block words = {low_word(counter), high_word(counter), zero, zero};
  auto key0 = static_cast<uint32_t>(seed), key1 = static_cast<uint32_t>(seed >> 32);
  for (int round = 0; round < 10; ++round, key0 += 0x9E3779B9, key1 += 0xBB67AE85) {
    const Expr first = words[0].cast(GPULIB_UINT64) * uint64_t{0xD2511F53};
    const Expr second = words[2].cast(GPULIB_UINT64) * uint64_t{0xCD9E8D57};
    words = {high_word(second) ^ words[1] ^ Expr::parameter(GPULIB_UINT32, uint64_t{key0}),
             low_word(second),
             high_word(first) ^ words[3] ^ Expr::parameter(GPULIB_UINT32, uint64_t{key1}),
             low_word(first)};
  }
  return words;
}

Expr unit_float(const Expr& word) {
  return (word >> 8).cast(GPULIB_INT32).cast(GPULIB_FLOAT32) * 0x1p-24;
}

Expr unit_double(const Expr& low, const Expr& high) {
  return (joined(low, high) >> 11).cast(GPULIB_INT64).cast(GPULIB_FLOAT64) * 0x1p-53;
}

/// Box and Muller's method.
void make_normal(Expr& first, Expr& second) {
  const Expr radius = sqrt(-2.0 * log(1.0 - first)), angle = 2 * std::numbers::pi * second;
  first = radius * cos(angle);
  second = radius * sin(angle);
}

/// A block's numbers, as the 16 bytes of one complex128.
Value block_of_numbers(const Block& words, DType dtype, bool normal) {
  const auto half = [&](const Expr& low, const Expr& high) {
    if (dtype == GPULIB_FLOAT64) return unit_double(low, high);
    Expr first = unit_float(low), second = unit_float(high);
    if (normal) make_normal(first, second);
    return joined(first.bitcast(GPULIB_UINT32), second.bitcast(GPULIB_UINT32))
        .bitcast(GPULIB_FLOAT64);
  };
  Value block(half(words[0], words[1]), half(words[2], words[3]));
  if (normal && dtype == GPULIB_FLOAT64) make_normal(block.re, block.im);
  return block;
}

}  // namespace

// Not lazy: an expression for one element would compute a whole block for each.
Array random_array(Context& context, DType dtype, const Dims& shape, bool normal, uint64_t seed,
                   uint64_t offset) {
  if (!is_floating(dtype))
    fail(GPULIB_ERROR_TYPE, "random numbers are float32 or float64, not {}", name_of(dtype));
  Layout layout = Layout::packed(shape);
  const int64_t count = checked_size(shape),
                per_block = size_of(GPULIB_COMPLEX128) / size_of(dtype);
  if (count == 0) return Array::allocate(context, dtype, layout);
  layout.offset = static_cast<int64_t>(offset % per_block);
  const int64_t blocks = ceil_div(layout.offset + count, per_block);
  const Expr counter = Expr::position(blocks).cast(GPULIB_UINT64) +
                       Expr::parameter(GPULIB_UINT64, offset / per_block);
  MemoryPtr memory = context.allocate(blocks * size_of(GPULIB_COMPLEX128));
  Lowering lowering(context, Layout::packed({blocks}));
  lowering.store(block_of_numbers(philox(counter, seed), dtype, normal), memory);
  lowering.run();
  return {new Storage(context, layout.offset + count, dtype, std::move(memory)), layout};
}

}  // namespace gpulib
