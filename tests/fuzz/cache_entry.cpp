#include <cstdlib>

#include "core/base/diagnostics.hpp"
#include "core/base/disk_cache.hpp"
#include "core/base/files.hpp"
#include "tests/fuzz/fuzz.hpp"

using namespace gpulib;

void read(std::string_view input) {
  const Hash key;
  write_file(std::filesystem::path(environment("GPULIB_CACHE_DIR")) / (key.hex() + ".gpulib"),
             input);
  // The fuzzer can copy a right checksum from the comparison, so a hit is possible.
  const std::string result = compile_cached(key, [] { return "compiled code"; });
  if (result != "compiled code" && !input.ends_with(result)) std::abort();
}
