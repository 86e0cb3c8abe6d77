// The device: its properties, limits and settings.
#include <algorithm>
#include <cstring>
#include <map>

#include "api/cudart/memory.hpp"

namespace gpulib::cudart {
namespace {

// Programs divide by these, and gpulib does not know them. docs/programs.md says so.
constexpr int nominal_clock_khz = 1'000'000, nominal_bus_bits = 64, nominal_cache_bytes = 1 << 20;

struct Settings {
  unsigned flags = cudaDeviceMapHost;
  cudaFuncCache cache = cudaFuncCachePreferNone;
  std::map<cudaLimit, size_t> limits = {{cudaLimitStackSize, 1024},
                                        {cudaLimitPrintfFifoSize, 1 << 20},
                                        {cudaLimitMallocHeapSize, 8 << 20},
                                        {cudaLimitMaxL2FetchGranularity, 64},
                                        {cudaLimitPersistingL2CacheSize, 0}};
};

size_t& limit_value(cudaLimit limit) {
  const auto found = lasting<Settings>().limits.find(limit);
  require(found != lasting<Settings>().limits.end(), cudaErrorUnsupportedLimit);
  return found->second;
}

int attribute(const cudaDeviceProp& device, cudaDeviceAttr which) {
#define GPULIB_FIELD(name, field) \
  case cudaDevAttr##name: return static_cast<int>(device.field);
  switch (which) {
    GPULIB_FIELD(MaxThreadsPerBlock, maxThreadsPerBlock)
    GPULIB_FIELD(MaxBlockDimX, maxThreadsDim[0])
    GPULIB_FIELD(MaxBlockDimY, maxThreadsDim[1])
    GPULIB_FIELD(MaxBlockDimZ, maxThreadsDim[2])
    GPULIB_FIELD(MaxGridDimX, maxGridSize[0])
    GPULIB_FIELD(MaxGridDimY, maxGridSize[1])
    GPULIB_FIELD(MaxGridDimZ, maxGridSize[2])
    GPULIB_FIELD(MaxSharedMemoryPerBlock, sharedMemPerBlock)
    GPULIB_FIELD(MaxSharedMemoryPerBlockOptin, sharedMemPerBlockOptin)
    GPULIB_FIELD(MaxSharedMemoryPerMultiprocessor, sharedMemPerMultiprocessor)
    GPULIB_FIELD(TotalConstantMemory, totalConstMem)
    GPULIB_FIELD(WarpSize, warpSize)
    GPULIB_FIELD(MaxPitch, memPitch)
    GPULIB_FIELD(MaxRegistersPerBlock, regsPerBlock)
    GPULIB_FIELD(MaxRegistersPerMultiprocessor, regsPerMultiprocessor)
    GPULIB_FIELD(TextureAlignment, textureAlignment)
    GPULIB_FIELD(MultiProcessorCount, multiProcessorCount)
    GPULIB_FIELD(MaxThreadsPerMultiProcessor, maxThreadsPerMultiProcessor)
    GPULIB_FIELD(MaxBlocksPerMultiprocessor, maxBlocksPerMultiProcessor)
    GPULIB_FIELD(ComputeCapabilityMajor, major)
    GPULIB_FIELD(ComputeCapabilityMinor, minor)
    GPULIB_FIELD(Integrated, integrated)
    GPULIB_FIELD(CanMapHostMemory, canMapHostMemory)
    GPULIB_FIELD(UnifiedAddressing, unifiedAddressing)
    GPULIB_FIELD(ManagedMemory, managedMemory)
    GPULIB_FIELD(ConcurrentManagedAccess, concurrentManagedAccess)
    GPULIB_FIELD(HostRegisterSupported, hostRegisterSupported)
    GPULIB_FIELD(CanUseHostPointerForRegisteredMem, canUseHostPointerForRegisteredMem)
    GPULIB_FIELD(HostNativeAtomicSupported, hostNativeAtomicSupported)
    GPULIB_FIELD(MemoryPoolsSupported, memoryPoolsSupported)
    GPULIB_FIELD(GlobalMemoryBusWidth, memoryBusWidth)
    GPULIB_FIELD(L2CacheSize, l2CacheSize)
    case cudaDevAttrClockRate:
    case cudaDevAttrMemoryClockRate: return nominal_clock_khz;
    default: require(which > 0 && which < cudaDevAttrMax); return 0;  // a feature that is absent
  }
#undef GPULIB_FIELD
}

}  // namespace

const gpulib_device_info& device() {
  static const gpulib_device_info info = client::device_info();
  return info;
}

void require_device(int ordinal) {
  device();
  require(ordinal == 0, cudaErrorInvalidDevice);
}

cudaDeviceProp properties() {
  const gpulib_device_properties& known = device().properties;
  cudaDeviceProp result{};
  std::ranges::copy(known.name, result.name);
  result.totalGlobalMem = known.memory_bytes;
  result.major = known.compute_capability / 10;
  result.minor = known.compute_capability % 10;
  result.multiProcessorCount = known.processors;
  result.warpSize = 32;
  result.maxThreadsPerBlock = static_cast<int>(known.max_threads_per_block);
  std::ranges::copy(known.max_block, result.maxThreadsDim);
  std::ranges::copy(known.max_grid, result.maxGridSize);
  result.maxThreadsPerMultiProcessor = 2048;
  result.maxBlocksPerMultiProcessor = 32;
  result.regsPerBlock = result.regsPerMultiprocessor = 65536;
  result.sharedMemPerBlock = 48 << 10;
  result.sharedMemPerBlockOptin = result.sharedMemPerMultiprocessor = known.max_shared_bytes;
  result.totalConstMem = 64 << 10;
  result.memPitch = INT32_MAX;
  result.textureAlignment = pitch_alignment;
  result.memoryBusWidth = nominal_bus_bits;
  result.l2CacheSize = nominal_cache_bytes;
  result.canMapHostMemory = result.unifiedAddressing = result.managedMemory =
      result.concurrentManagedAccess = result.hostRegisterSupported = result.memoryPoolsSupported =
          1;
  result.integrated = result.hostNativeAtomicSupported = result.canUseHostPointerForRegisteredMem =
      known.host_addressable;
  return result;
}

}  // namespace gpulib::cudart

using namespace gpulib::cudart;

cudaError_t cudaRuntimeGetVersion(int* version) {
  return inquiry([&] { required(version) = CUDART_VERSION; });
}
cudaError_t cudaDriverGetVersion(int* version) { return cudaRuntimeGetVersion(version); }

cudaError_t cudaGetDeviceCount(int* count) {
  return inquiry([&] {
    required(count) = 0;
    device();
    *count = 1;
  });
}
cudaError_t cudaGetDevice(int* ordinal) {
  return inquiry([&] { required(ordinal) = 0; });
}
cudaError_t cudaChooseDevice(int* ordinal, const cudaDeviceProp*) { return cudaGetDevice(ordinal); }
cudaError_t cudaSetDevice(int ordinal) {
  return inquiry([&] { require_device(ordinal); });
}
cudaError_t cudaInitDevice(int ordinal, unsigned, unsigned) { return cudaSetDevice(ordinal); }

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* result, int ordinal) {
  return inquiry([&] {
    require_device(ordinal);
    required(result) = properties();
  });
}
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr which, int ordinal) {
  return inquiry([&] {
    require_device(ordinal);
    required(value) = attribute(properties(), which);
  });
}
cudaError_t cudaDeviceCanAccessPeer(int* can, int ordinal, int peer) {
  return inquiry([&] {
    require_device(ordinal);
    require_device(peer);
    required(can) = 0;  // a device is not its own peer
  });
}

cudaError_t cudaSetDeviceFlags(unsigned flags) {
  return entry([&] {
    require((flags & ~cudaDeviceMask) == 0);
    lasting<Settings>().flags = flags | cudaDeviceMapHost;
  });
}
cudaError_t cudaGetDeviceFlags(unsigned* flags) {
  return entry([&] { required(flags) = lasting<Settings>().flags; });
}
cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache cache) {
  return entry([&] { lasting<Settings>().cache = cache; });
}
cudaError_t cudaDeviceGetCacheConfig(cudaFuncCache* cache) {
  return entry([&] { required(cache) = lasting<Settings>().cache; });
}
cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t value) {
  return entry([&] { limit_value(limit) = value; });
}
cudaError_t cudaDeviceGetLimit(size_t* value, cudaLimit limit) {
  return entry([&] { required(value) = limit_value(limit); });
}

cudaError_t cudaDeviceSynchronize() { return entry(wait_for_device); }

cudaError_t cudaDeviceReset() {
  return inquiry([] {
    gpulib_wait(0);
    forget_graphs();
    forget_streams();
    forget_memory();
    unload_modules();
    lasting<Settings>() = {};
    clear_fault();
  });
}

// Hints, which change no result.
cudaError_t cudaCtxResetPersistingL2Cache() { return entry(device); }
cudaError_t cudaProfilerStart() { return entry(device); }
cudaError_t cudaProfilerStop() { return entry(device); }

// It returns no error code, so it cannot be left out.
cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w,
                                            cudaChannelFormatKind kind) {
  return {x, y, z, w, kind};
}
