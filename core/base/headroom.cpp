#include "core/base/headroom.hpp"

#include <sys/mman.h>

#include "core/base/error.hpp"

namespace gpulib {

bool has_headroom(int64_t bytes) {
  void* trial = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return trial != MAP_FAILED && munmap(trial, bytes) == 0;
}

void require_headroom(int64_t bytes, std::string_view task) {
  if (!has_headroom(bytes))
    fail(GPULIB_ERROR_MEMORY, "out of memory on the host: {} needs {} MiB to spare", task,
         bytes >> 20);
}

}  // namespace gpulib
