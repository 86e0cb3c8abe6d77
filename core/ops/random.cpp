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

Expr joined(const Expr& low, const Expr& high) {
  return high.cast(GPULIB_UINT64) << 32 | low.cast(GPULIB_UINT64);
}

constexpr int rounds = 10;
using Keys = std::array<std::array<Expr, 2>, rounds>;

Block philox(const Expr& counter, const Keys& keys) {
  const Expr zero = Expr::constant(GPULIB_UINT32, 0), width = counter.like(32);
  const Expr multipliers[] = {counter.like(0xD2511F53LL), counter.like(0xCD9E8D57LL)};
  Block words = {low_word(counter), low_word(counter >> width), zero, zero};
  for (const auto& key : keys) {
    const Expr first = words[0].cast(GPULIB_UINT64) * multipliers[0];
    const Expr second = words[2].cast(GPULIB_UINT64) * multipliers[1];
    words = {low_word(second >> width) ^ words[1] ^ key[0], low_word(second),
             low_word(first >> width) ^ words[3] ^ key[1], low_word(first)};
  }
  return words;
}

Expr unit_float(const Expr& word) {
  return (word >> 8).cast(GPULIB_INT32).cast(GPULIB_FLOAT32) * 0x1p-24;
}

Expr unit_double(const Expr& low, const Expr& high) {
  return (joined(low, high) >> 11).cast(GPULIB_INT64).cast(GPULIB_FLOAT64) * 0x1p-53;
}

/// The cosine and sine of unit_float(word) turns, to 1e-7. Whole quarters come off exactly, as
/// bits, which spares the range reduction that makes up half of a general sine.
std::pair<Expr, Expr> on_unit_circle(const Expr& word) {
  const Expr rounded = word + (1 << 29);  // its top two bits are the nearest quarter
  const Expr x = ((rounded >> 7 & 0x7FFFFE) | 0x3F800000).bitcast(GPULIB_FLOAT32) - 1.5,
             square = x * x;
  // Least-squares fits to sin(pi x / 2) and cos(pi x / 2), at Chebyshev points with |x| <= 1/2.
  const Expr sine =
      x *
      (1.57079631 + square * (-0.645962938 + square * (0.0796759007 + square * -0.00459228533)));
  const Expr cosine = 1.0 + square * (-1.2336979 + square * (0.253605696 + square * -0.0204244762));
  const Expr is_even = (rounded & (1 << 30)) < 1;
  const auto with_sign_of = [](const Expr& value, const Expr& bits) {
    return (value.bitcast(GPULIB_UINT32) ^ (bits & 0x80000000LL)).bitcast(GPULIB_FLOAT32);
  };
  return {with_sign_of(select(is_even, cosine, sine), rounded + (1 << 30)),
          with_sign_of(select(is_even, sine, cosine), rounded)};
}

/// Box and Muller's method.
std::pair<Expr, Expr> normal_pair(const Expr& uniform, const std::pair<Expr, Expr>& direction) {
  const Expr radius = sqrt(-2.0 * log(1.0 - uniform));
  return {radius * direction.first, radius * direction.second};
}

/// A block's numbers, as the 16 bytes of one complex128.
Value block_of_numbers(const Block& words, DType dtype, bool normal) {
  const auto half = [&](const Expr& low, const Expr& high) {
    if (dtype == GPULIB_FLOAT64) return unit_double(low, high);
    const auto [first, second] = normal ? normal_pair(unit_float(low), on_unit_circle(high))
                                        : std::pair(unit_float(low), unit_float(high));
    return joined(first.bitcast(GPULIB_UINT32), second.bitcast(GPULIB_UINT32))
        .bitcast(GPULIB_FLOAT64);
  };
  Value block(half(words[0], words[1]), half(words[2], words[3]));
  if (normal && dtype == GPULIB_FLOAT64) {
    const Expr angle = 2 * std::numbers::pi * block.im;
    std::tie(block.re, block.im) = normal_pair(block.re, {cos(angle), sin(angle)});
  }
  return block;
}

/// The expression takes longer to build than a million numbers take on a GPU, so it is kept, and
/// only its parameters change.
class Generator {
 public:
  Generator(DType dtype, bool normal) {
    for (auto& pair : keys_)
      pair = {Expr::parameter(GPULIB_UINT32, 0), Expr::parameter(GPULIB_UINT32, 0)};
    const Expr counter = Expr::position(INT64_MAX).cast(GPULIB_UINT64) + first_block_;
    numbers_ = block_of_numbers(philox(counter, keys_), dtype, normal);
  }

  void store(Lowering& lowering, uint64_t seed, uint64_t first_block, const MemoryPtr& memory) {
    const std::scoped_lock lock(mutex_);
    first_block_.node()->slot = first_block;
    auto low = static_cast<uint32_t>(seed), high = static_cast<uint32_t>(seed >> 32);
    for (const auto& pair : keys_) {
      pair[0].node()->slot = std::exchange(low, low + 0x9E3779B9);
      pair[1].node()->slot = std::exchange(high, high + 0xBB67AE85);
    }
    lowering.store(numbers_, memory);
  }

 private:
  std::mutex mutex_;
  Expr first_block_ = Expr::parameter(GPULIB_UINT64, 0);
  Keys keys_;
  Value numbers_;
};

Generator& generator_for(DType dtype, bool normal) {
  static auto* all = new Generator[4]{{GPULIB_FLOAT32, false},
                                      {GPULIB_FLOAT32, true},
                                      {GPULIB_FLOAT64, false},
                                      {GPULIB_FLOAT64, true}};
  return all[2 * (dtype == GPULIB_FLOAT64) + normal];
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
  MemoryPtr memory = context.allocate(blocks * size_of(GPULIB_COMPLEX128));
  Lowering lowering(context, Layout::packed({blocks}));
  generator_for(dtype, normal).store(lowering, seed, offset / per_block, memory);
  lowering.run();
  return {new Storage(context, layout.offset + count, dtype, std::move(memory)), layout};
}

}  // namespace gpulib
