#pragma once

#include <functional>
#include <string>

#include "core/base/hash.hpp"

namespace gpulib {

/// The result of `compile`, from the disk cache if an earlier run left it there. `key` must cover
/// everything that the result depends on. Trouble with the cache only costs time.
std::string compile_cached(const Hash& key, const std::function<std::string()>& compile);

}  // namespace gpulib
