// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). The seed is the key, and block b of the
// stream has the counter (b mod 2^32, b / 2^32, 0, 0).
#include <numbers>

#include "core/ops/creation.hpp"

namespace gpulib {
namespace {

using Block = std::array<Expr, 4>;

Expr low_word(const Expr& wide) { return wide.cast(GPULIB_UINT32); }
Expr high_word(const Expr& wide) { return low_word(wide >> 32); }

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
  const Expr bits = high.cast(GPULIB_UINT64) << 32 | low.cast(GPULIB_UINT64);
  return (bits >> 11).cast(GPULIB_INT64).cast(GPULIB_FLOAT64) * 0x1p-53;
}

/// The uniform numbers 2 * (index / 2) and the one after it.
std::pair<Expr, Expr> uniform_pair(DType dtype, const Expr& index, uint64_t seed) {
  if (dtype == GPULIB_FLOAT64) {
    const Block words = philox(index >> 1, seed);
    return {unit_double(words[0], words[1]), unit_double(words[2], words[3])};
  }
  const Block words = philox(index >> 2, seed);
  const Expr upper = unequal(low_word(index) & 2, 0);
  return {unit_float(select(upper, words[2], words[0])),
          unit_float(select(upper, words[3], words[1]))};
}

}  // namespace

Array random_array(Context& context, DType dtype, const Dims& shape, bool normal, uint64_t seed,
                   uint64_t offset) {
  if (!is_floating(dtype))
    fail(GPULIB_ERROR_TYPE, "random numbers are float32 or float64, not {}", name_of(dtype));
  const Expr index = Expr::position(checked_size(shape)).cast(GPULIB_UINT64) +
                     Expr::parameter(GPULIB_UINT64, offset);
  const Expr odd = unequal(low_word(index) & 1, 0);
  const auto [first, second] = uniform_pair(dtype, index, seed);
  // Box and Muller's method; a quarter turn back makes the cosine a sine.
  const Expr turns = select(odd, second - 0.25, second);
  const Expr value = normal ? sqrt(-2.0 * log(1.0 - first)) * cos(2 * std::numbers::pi * turns)
                            : select(odd, second, first);
  return Array::pending(context, Layout::packed(shape), value);
}

}  // namespace gpulib
