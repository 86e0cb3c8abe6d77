#include "core/base/hash.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "core/base/error.hpp"

namespace gpulib {

Hash& Hash::add(std::string_view bytes) {
  const XXH128_hash_t field = XXH3_128bits(bytes.data(), bytes.size());
  const uint64_t chain[] = {low, high, field.low64, field.high64};
  const XXH128_hash_t result = XXH3_128bits(chain, sizeof chain);
  low = result.low64;
  high = result.high64;
  return *this;
}

std::string Hash::hex() const { return text("{:016x}{:016x}", high, low); }

}  // namespace gpulib
