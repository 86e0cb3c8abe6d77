#include "backends/cuda/driver.hpp"

#include <pthread.h>

#include "core/base/error.hpp"
#include "core/base/shared_library.hpp"

namespace gpulib::cuda {
namespace {

constexpr int oldest_driver = 12000;
bool forked = false;

Driver load_driver() {
  Driver api;
  int (*find)(const char*, void**, int, uint64_t, int*) = nullptr;
  try {
    SharedLibrary({"libcuda.so.1"}).bind(find, "cuGetProcAddress_v2");
  } catch (const Error& error) {
    fail(GPULIB_ERROR_BACKEND, "no NVIDIA driver for CUDA 12 or later was found ({})",
         error.what());
  }
  // The version asked for picks the signature. Flags of 0 mean the legacy default stream.
#define FIND(name, version, ...)                                         \
  find(#name, reinterpret_cast<void**>(&api.name), version, 0, nullptr); \
  if (!api.name && (version) <= oldest_driver)                           \
    fail(GPULIB_ERROR_BACKEND, "the NVIDIA driver lacks " #name);
  GPULIB_CUDA_FUNCTIONS(FIND)
#undef FIND
  if (const int result = api.cuInit(0); result != 0) {
    const char* reason = "unknown error";
    api.cuGetErrorString(result, &reason);
    fail(GPULIB_ERROR_BACKEND, "the NVIDIA driver cannot start: {} (error {})",
         reason ? reason : "", result);
  }
  api.cuDriverGetVersion(&api.version);
  pthread_atfork(nullptr, nullptr, [] { forked = true; });
  return api;
}

}  // namespace

const Driver& driver() {
  static const Driver api = load_driver();
  if (forked)
    fail(GPULIB_ERROR_DEVICE_LOST,
         "CUDA cannot be used after a fork from a process that had used it; start the child afresh "
         "(spawn)");
  return api;
}

const char* describe_result(int result) {
  const char* reason = nullptr;
  driver().cuGetErrorString(result, &reason);
  return reason ? reason : "unknown error";
}

}  // namespace gpulib::cuda
