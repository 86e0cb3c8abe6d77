// The parts of the CUDA driver API that the backend uses, declared here so that building needs no
// Toolkit. A test compares them with cuda.h.
#pragma once

#include <cstddef>
#include <cstdint>

namespace gpulib::cuda {

/// Any of the driver's opaque objects.
using Handle = void*;
using DevicePointer = unsigned long long;

// X(name, version whose signature this is, parameters...). All return a CUresult.
#define GPULIB_CUDA_FUNCTIONS(X)                                                              \
  X(cuInit, 2000, unsigned)                                                                   \
  X(cuDriverGetVersion, 2020, int*)                                                           \
  X(cuGetErrorString, 6000, int, const char**)                                                \
  X(cuDeviceGetCount, 2000, int*)                                                             \
  X(cuDeviceGet, 2000, int*, int)                                                             \
  X(cuDeviceGetName, 2000, char*, int, int)                                                   \
  X(cuDeviceGetAttribute, 2000, int*, int, int)                                               \
  X(cuDevicePrimaryCtxRetain, 7000, Handle*, int)                                             \
  X(cuCtxGetCurrent, 4000, Handle*)                                                           \
  X(cuCtxSetCurrent, 4000, Handle)                                                            \
  X(cuCtxSynchronize, 2000, void)                                                             \
  X(cuMemGetInfo, 3020, size_t*, size_t*)                                                     \
  X(cuMemAlloc, 3020, DevicePointer*, size_t)                                                 \
  X(cuMemFree, 3020, DevicePointer)                                                           \
  X(cuMemHostAlloc, 2020, void**, size_t, unsigned)                                           \
  X(cuMemFreeHost, 2000, void*)                                                               \
  X(cuMemPoolCreate, 11020, Handle*, const PoolProperties*)                                   \
  X(cuMemPoolSetAttribute, 11020, Handle, int, void*)                                         \
  X(cuMemPoolGetAttribute, 11020, Handle, int, void*)                                         \
  X(cuMemPoolTrimTo, 11020, Handle, size_t)                                                   \
  X(cuMemAllocFromPoolAsync, 11020, DevicePointer*, size_t, Handle, Handle)                   \
  X(cuMemFreeAsync, 11020, DevicePointer, Handle)                                             \
  X(cuPointerGetAttributes, 7000, unsigned, int*, void**, DevicePointer)                      \
  X(cuMemsetD8Async, 3020, DevicePointer, unsigned char, size_t, Handle)                      \
  X(cuMemcpyAsync, 4000, DevicePointer, DevicePointer, size_t, Handle)                        \
  X(cuMemcpyHtoDAsync, 3020, DevicePointer, const void*, size_t, Handle)                      \
  X(cuMemcpyDtoHAsync, 3020, void*, DevicePointer, size_t, Handle)                            \
  X(cuStreamCreate, 2000, Handle*, unsigned)                                                  \
  X(cuStreamDestroy, 4000, Handle)                                                            \
  X(cuStreamSynchronize, 2000, Handle)                                                        \
  X(cuStreamWaitEvent, 3020, Handle, Handle, unsigned)                                        \
  X(cuEventCreate, 2000, Handle*, unsigned)                                                   \
  X(cuEventDestroy, 4000, Handle)                                                             \
  X(cuEventRecord, 2000, Handle, Handle)                                                      \
  X(cuEventQuery, 2000, Handle)                                                               \
  X(cuEventSynchronize, 2000, Handle)                                                         \
  X(cuEventElapsedTime, 2000, float*, Handle, Handle)                                         \
  X(cuLinkCreate, 6050, unsigned, int*, void**, Handle*)                                      \
  X(cuLinkAddData, 6050, Handle, int, void*, size_t, const char*, unsigned, int*, void**)     \
  X(cuLinkComplete, 5050, Handle, void**, size_t*)                                            \
  X(cuLinkDestroy, 5050, Handle)                                                              \
  X(cuModuleLoadData, 2000, Handle*, const void*)                                             \
  X(cuModuleUnload, 2000, Handle)                                                             \
  X(cuModuleGetFunction, 2000, Handle*, Handle, const char*)                                  \
  X(cuModuleGetGlobal, 3020, DevicePointer*, size_t*, Handle, const char*)                    \
  X(cuModuleGetFunctionCount, 12040, unsigned*, Handle)                                       \
  X(cuModuleEnumerateFunctions, 12040, Handle*, unsigned, Handle)                             \
  X(cuFuncLoad, 12040, Handle)                                                                \
  X(cuFuncGetName, 12030, const char**, Handle)                                               \
  X(cuFuncGetParamInfo, 12040, Handle, size_t, size_t*, size_t*)                              \
  X(cuFuncGetAttribute, 2020, int*, int, Handle)                                              \
  X(cuFuncSetAttribute, 9000, Handle, int, int)                                               \
  X(cuLaunchKernel, 4000, Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
    unsigned, Handle, void**, void**)                                                         \
  X(cuLaunchKernelEx, 11060, const LaunchConfig*, Handle, void**, void**)

// X(name, name in cuda.h, value).
#define GPULIB_CUDA_CONSTANTS(X)                                                     \
  X(error_invalid_value, CUDA_ERROR_INVALID_VALUE, 1)                                \
  X(error_out_of_memory, CUDA_ERROR_OUT_OF_MEMORY, 2)                                \
  X(error_invalid_image, CUDA_ERROR_INVALID_IMAGE, 200)                              \
  X(error_no_binary, CUDA_ERROR_NO_BINARY_FOR_GPU, 209)                              \
  X(error_ptx_version, CUDA_ERROR_UNSUPPORTED_PTX_VERSION, 222)                      \
  X(error_not_found, CUDA_ERROR_NOT_FOUND, 500)                                      \
  X(error_not_ready, CUDA_ERROR_NOT_READY, 600)                                      \
  X(device_max_threads, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1)                \
  X(device_max_block_x, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, 2)                      \
  X(device_max_grid_x, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, 5)                        \
  X(device_processors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)                 \
  X(device_major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)                  \
  X(device_minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)                  \
  X(device_max_shared, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 97)    \
  X(device_has_pools, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, 115)               \
  X(function_max_threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 0)                \
  X(function_static_shared, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, 1)                  \
  X(function_max_dynamic_shared, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8) \
  X(allocation_pinned, CU_MEM_ALLOCATION_TYPE_PINNED, 1)                             \
  X(location_device, CU_MEM_LOCATION_TYPE_DEVICE, 1)                                 \
  X(pool_release_threshold, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, 4)                    \
  X(pool_reserved_bytes, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, 5)                    \
  X(pool_used_bytes, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, 7)                            \
  X(pointer_memory_type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 2)                        \
  X(attribute_start_early, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, 6) \
  X(host_portable, CU_MEMHOSTALLOC_PORTABLE, 1)                                      \
  X(stream_non_blocking, CU_STREAM_NON_BLOCKING, 1)                                  \
  X(event_untimed, CU_EVENT_DISABLE_TIMING, 2)                                       \
  X(jit_error_log, CU_JIT_ERROR_LOG_BUFFER, 5)                                       \
  X(jit_error_log_size, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, 6)                       \
  X(jit_input_ptx, CU_JIT_INPUT_PTX, 1)

#define GPULIB_DEFINE(name, vendor_name, value) inline constexpr int name = value;
GPULIB_CUDA_CONSTANTS(GPULIB_DEFINE)
#undef GPULIB_DEFINE

/// CUmemPoolProps.
struct PoolProperties {
  int allocation_type, handle_types, location_type, location_id;
  uint64_t reserved[9];
};

/// CUlaunchAttribute.
struct LaunchAttribute {
  int id;
  alignas(8) int value[16];
};

/// CUlaunchConfig.
struct LaunchConfig {
  unsigned grid[3], block[3], shared_bytes;
  Handle stream;
  const LaunchAttribute* attributes;
  unsigned attribute_count;
};

/// Functions newer than the installed driver are null.
struct Driver {
#define GPULIB_DECLARE(name, version, ...) int (*name)(__VA_ARGS__) = nullptr;
  GPULIB_CUDA_FUNCTIONS(GPULIB_DECLARE)
#undef GPULIB_DECLARE
  int version = 0;  ///< 1000 * major + 10 * minor
};

/// Loads and initialises the driver on first use, or throws to say why it cannot. It also throws
/// in a child process that was forked after that.
const Driver& driver();

const char* describe_result(int result);

}  // namespace gpulib::cuda
