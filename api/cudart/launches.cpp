// Launching kernels, and asking about them.
#include <algorithm>
#include <span>

#include "api/cudart/modules.hpp"

namespace gpulib::cudart {
namespace {

struct Configuration {
  dim3 grid, block;
  size_t shared_bytes;
  cudaStream_t stream;
};
/// A stack, because the arguments of one launch may contain another.
thread_local std::vector<Configuration> configurations;

void launch(const Kernel& kernel, const gpulib_launch& shape, const std::string& packed) {
  std::vector<gpulib_value> values;
  const char* next = packed.data();
  for (const int64_t size : kernel.parameter_bytes)
    values.push_back(
        {.kind = GPULIB_VALUE_BYTES, .bytes = std::exchange(next, next + size), .size = size});
  const gpulib_status status = gpulib_execute_function(kernel.function, &shape, values.data(),
                                                       static_cast<int32_t>(values.size()), 0);
  // As on a GPU, the launch of a kernel that faults succeeds, and later calls fail.
  status == GPULIB_ERROR_KERNEL ? keep_fault(gpulib_last_error()) : check(status);
}

int active_blocks(const Kernel& kernel, int threads, size_t dynamic_shared_bytes) {
  const cudaDeviceProp limits = properties();
  require(threads > 0);
  if (threads > kernel.info.max_threads_per_block ||
      std::cmp_greater(dynamic_shared_bytes, kernel.max_dynamic_shared_bytes))
    return 0;
  const size_t shared = std::max<size_t>(kernel.info.static_shared_bytes + dynamic_shared_bytes, 1);
  const int warps = (threads + limits.warpSize - 1) / limits.warpSize;
  return std::min({limits.maxBlocksPerMultiProcessor,
                   limits.maxThreadsPerMultiProcessor / limits.warpSize / warps,
                   static_cast<int>(limits.sharedMemPerMultiprocessor / shared)});
}

}  // namespace

Work launch_work(const void* stub, dim3 grid, dim3 block, void** arguments, size_t shared_bytes) {
  const Kernel& kernel = find_kernel(stub);
  const gpulib_launch shape = {
      {grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, static_cast<int64_t>(shared_bytes)};
  const gpulib_device_properties& limits = device().properties;
  for (int axis = 0; axis < 3; ++axis) {
    require(shape.grid[axis] > 0 && shape.grid[axis] <= limits.max_grid[axis] &&
            shape.block[axis] > 0 && shape.block[axis] <= limits.max_block[axis]);
  }
  require(block.x * block.y * block.z <= limits.max_threads_per_block);
  require(std::cmp_less_equal(shared_bytes, kernel.max_dynamic_shared_bytes));
  std::string packed;
  for (const int64_t size : kernel.parameter_bytes) {
    require(arguments && *arguments);
    packed.append(static_cast<const char*>(*arguments++), size);
  }
  return [stub, shape, packed = std::move(packed)] { launch(find_kernel(stub), shape, packed); };
}

}  // namespace gpulib::cudart

using namespace gpulib::cudart;

cudaError_t cudaLaunchKernel(const void* stub, dim3 grid, dim3 block, void** arguments,
                             size_t shared_bytes, cudaStream_t stream) {
  return entry([&] { submit(stream, launch_work(stub, grid, block, arguments, shared_bytes)); });
}
cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* given, const void* stub,
                                void** arguments) {
  return entry([&] {
    required(given);
    for (const cudaLaunchAttribute& attribute : std::span(given->attrs, given->numAttrs)) {
      if ((attribute.id == cudaLaunchAttributeCooperative && attribute.val.cooperative) ||
          attribute.id == cudaLaunchAttributeClusterDimension ||
          attribute.id == cudaLaunchAttributeProgrammaticEvent ||
          attribute.id == cudaLaunchAttributeLaunchCompletionEvent) {
        refuse(cudaErrorNotSupported,
               "cudaLaunchKernelExC has no cooperative launches, clusters or launch events");
      }
    }
    submit(given->stream,
           launch_work(stub, given->gridDim, given->blockDim, arguments, given->dynamicSmemBytes));
  });
}

cudaError_t cudaGetKernel(cudaKernel_t* kernel, const void* stub) {
  return inquiry([&] { required(kernel) = static_cast<cudaKernel_t>(const_cast<void*>(stub)); });
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* result, const void* stub) {
  return entry([&] {
    const Kernel& kernel = find_kernel(stub);
    required(result) = {
        .sharedSizeBytes = static_cast<size_t>(kernel.info.static_shared_bytes),
        .maxThreadsPerBlock = static_cast<int>(kernel.info.max_threads_per_block),
        .ptxVersion = kernel.architecture,
        .binaryVersion = device().properties.compute_capability,
        .maxDynamicSharedSizeBytes = static_cast<int>(kernel.max_dynamic_shared_bytes),
        .preferredShmemCarveout = kernel.preferred_carveout};
  });
}
cudaError_t cudaFuncSetAttribute(const void* stub, cudaFuncAttribute which, int value) {
  return entry([&] {
    Kernel& kernel = find_kernel(stub);
    if (which == cudaFuncAttributeMaxDynamicSharedMemorySize) {
      require(value >= 0 && value <= kernel.info.max_dynamic_shared_bytes);
      kernel.max_dynamic_shared_bytes = value;
    } else if (which == cudaFuncAttributePreferredSharedMemoryCarveout) {
      kernel.preferred_carveout = value;
    } else {
      refuse(cudaErrorNotSupported, "cudaFuncSetAttribute has no attributes for clusters");
    }
  });
}
cudaError_t cudaFuncSetCacheConfig(const void* stub, cudaFuncCache) {
  return entry([&] { find_kernel(stub); });
}
cudaError_t cudaFuncGetName(const char** name, const void* stub) {
  return entry([&] { required(name) = find_kernel(stub).info.entry_point; });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* stub,
                                                          int threads, size_t shared_bytes) {
  return entry([&] { required(blocks) = active_blocks(find_kernel(stub), threads, shared_bytes); });
}
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* stub,
                                                                   int threads, size_t shared_bytes,
                                                                   unsigned) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, stub, threads, shared_bytes);
}
cudaError_t cudaOccupancyAvailableDynamicSMemPerBlock(size_t* bytes, const void* stub, int blocks,
                                                      int threads) {
  return entry([&] {
    const Kernel& kernel = find_kernel(stub);
    require(blocks > 0 && blocks <= active_blocks(kernel, threads, 0));
    required(bytes) = std::min<size_t>(
        kernel.max_dynamic_shared_bytes,
        properties().sharedMemPerMultiprocessor / blocks - kernel.info.static_shared_bytes);
  });
}

// What <<<...>>> becomes, as declared in the Toolkit's crt folder.
#pragma GCC visibility push(default)
extern "C" {

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes,
                                     cudaStream_t stream) {
  return inquiry([&] { configurations.push_back({grid, block, shared_bytes, stream}); });
}
cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared_bytes,
                                       void* stream) {
  return inquiry([&] {
    require(!configurations.empty(), cudaErrorMissingConfiguration);
    const Configuration& last = configurations.back();
    *grid = last.grid;
    *block = last.block;
    *shared_bytes = last.shared_bytes;
    *static_cast<cudaStream_t*>(stream) = last.stream;
    configurations.pop_back();
  });
}
cudaError_t __cudaGetKernel(cudaKernel_t* kernel, const void* stub) {
  return cudaGetKernel(kernel, stub);
}
cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void** arguments,
                               size_t shared_bytes, cudaStream_t stream) {
  return cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream);
}
}
#pragma GCC visibility pop
