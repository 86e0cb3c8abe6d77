#include <cstring>
#include <numeric>
#include <thread>
#include <vector>

#include "expect.h"

__constant__ int weights[4] = {1, 2};
__device__ int counter = 5;
__managed__ int managed_total = 3;

__global__ void add(int* data, int amount) { data[threadIdx.x] += amount; }
__global__ void weigh() { managed_total += counter++ * weights[1]; }
__global__ void use_shared(int* data, int last) {
  extern __shared__ int held[];
  held[last] = 9;
  *data = held[last];
}

int first_of(const int* data) {
  int value = -1;
  OK(cudaMemcpy(&value, data, sizeof value, cudaMemcpyDefault));
  return value;
}

cudaMemoryType type_of(const void* pointer) {
  cudaPointerAttributes attributes{};
  OK(cudaPointerGetAttributes(&attributes, pointer));
  return attributes.type;
}

void devices() {
  int count = 0, value = 0;
  cudaDeviceProp properties;
  OK(cudaGetDeviceCount(&count));
  GIVES(cudaSetDevice(count), cudaErrorInvalidDevice);
  OK(cudaGetDeviceProperties(&properties, 0));
  OK(cudaDeviceGetAttribute(&value, cudaDevAttrMaxBlockDimZ, 0));
  EXPECT(value == 64 && properties.warpSize == 32 && properties.multiProcessorCount > 0);
  size_t limit = 0, free = 0, total = 0;
  OK(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 16 << 20));
  OK(cudaDeviceGetLimit(&limit, cudaLimitMallocHeapSize));
  OK(cudaMemGetInfo(&free, &total));
  EXPECT(limit == 16 << 20 && free > 0 && free <= total);
}

void errors(int* data) {
  void* pointer;
  EXPECT(cudaMalloc(&pointer, size_t{1} << 60) == cudaErrorMemoryAllocation);
  EXPECT(cudaDeviceSynchronize() == cudaSuccess);
  std::thread([] { EXPECT(cudaPeekAtLastError() == cudaSuccess); }).join();
  EXPECT(cudaPeekAtLastError() == cudaErrorMemoryAllocation);
  EXPECT(cudaGetLastError() == cudaErrorMemoryAllocation && cudaGetLastError() == cudaSuccess);
  EXPECT(!std::strcmp(cudaGetErrorName(cudaErrorInvalidPtx), "cudaErrorInvalidPtx"));
  EXPECT(!std::strcmp(cudaGetErrorString(cudaSuccess), "no error"));
  add<<<1, 1025>>>(data, 0);
  GIVES(cudaGetLastError(), cudaErrorInvalidValue);
  add<<<0, 1>>>(data, 0);
  GIVES(cudaGetLastError(), cudaErrorInvalidValue);
  std::vector<int> host(1 << 20);
  GIVES(cudaMemcpy(data, host.data(), 4 << 20, cudaMemcpyHostToDevice), cudaErrorInvalidValue);
  GIVES(cudaMemcpy(data, host.data(), 4, cudaMemcpyKind(7)), cudaErrorInvalidMemcpyDirection);
  GIVES(cudaMemset(host.data(), 0, 4), cudaErrorInvalidValue);
  GIVES(cudaFree(data + 1), cudaErrorInvalidValue);
  GIVES(cudaFree(host.data()), cudaErrorInvalidValue);
  GIVES(cudaMemcpyToSymbol((const void*)host.data(), &pointer, 4), cudaErrorInvalidSymbol);
  OK(cudaFree(nullptr));
  OK(cudaMemcpy(nullptr, nullptr, 0, cudaMemcpyHostToDevice));
}

void kinds_of_memory(int* data) {
  int *mapped, *on_device, *managed, *pooled, ordinary[64] = {};
  OK(cudaHostAlloc(&mapped, 4, cudaHostAllocMapped));
  OK(cudaHostGetDevicePointer(&on_device, mapped, 0));
  OK(cudaMallocManaged(&managed, 4));
  OK(cudaMallocAsync(&pooled, 4, 0));
  *mapped = *managed = 1;
  OK(cudaMemPrefetchAsync(managed, 4, {cudaMemLocationTypeDevice, 0}, 0));
  OK(cudaMemsetAsync(pooled, 1, 4));
  for (int* each : {on_device, managed, pooled}) add<<<1, 1>>>(each, 2);
  OK(cudaDeviceSynchronize());
  EXPECT(*mapped == 3 && *managed == 3 && first_of(pooled) == 0x01010103);
  EXPECT(type_of(mapped) == cudaMemoryTypeHost && type_of(managed) == cudaMemoryTypeManaged);
  EXPECT(type_of(data + 3) == cudaMemoryTypeDevice && type_of(ordinary) == cudaMemoryTypeUnregistered);
  OK(cudaHostRegister(ordinary, sizeof ordinary, 0));
  GIVES(cudaHostRegister(ordinary, 4, 0), cudaErrorHostMemoryAlreadyRegistered);
  OK(cudaMemcpy(ordinary, managed, 4, cudaMemcpyDefault));
  EXPECT(ordinary[0] == 3);
  OK(cudaHostUnregister(ordinary));

  cudaMemPool_t pool;
  uint64_t used = 0;
  OK(cudaDeviceGetDefaultMemPool(&pool, 0));
  OK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &used));
  EXPECT(used == 4);
  OK(cudaFreeAsync(pooled, 0));
  OK(cudaFree(managed));
  OK(cudaFreeHost(mapped));
}

void pitched_memory() {
  unsigned char host[3][4][5], back[3][4][7] = {};
  std::iota(&host[0][0][0], &host[0][0][0] + sizeof host, 1);
  cudaPitchedPtr box, other;
  OK(cudaMalloc3D(&box, {5, 4, 3}));
  OK(cudaMalloc3D(&other, {5, 4, 3}));
  OK(cudaMemset3D(other, 200, {5, 4, 3}));
  cudaMemcpy3DParms copy = {.srcPtr = {host, 5, 5, 4}, .dstPtr = box, .extent = {5, 4, 3}, .kind = cudaMemcpyDefault};
  OK(cudaMemcpy3D(&copy));
  copy = {.srcPos = {1, 1, 1}, .srcPtr = box, .dstPtr = other, .extent = {4, 2, 2}, .kind = cudaMemcpyDefault};
  OK(cudaMemcpy3DAsync(&copy));
  OK(cudaMemset2D(other.ptr, other.pitch, 0, 1, 2));
  OK(cudaMemcpy2D(back, 7, other.ptr, other.pitch, 5, 12, cudaMemcpyDeviceToHost));
  EXPECT(back[1][1][3] == host[2][2][4] && back[0][1][1] == host[1][2][2] && back[0][1][0] == 0);
  EXPECT(back[1][1][4] == 200 && back[2][0][0] == 200 && back[0][0][5] == 0);
  GIVES(cudaMemcpy2D(back, 4, other.ptr, other.pitch, 5, 2, cudaMemcpyDefault), cudaErrorInvalidPitchValue);
}

void symbols() {
  int weight = 7, all[4], *address;
  size_t bytes = 0;
  OK(cudaMemcpyToSymbol(weights, &weight, 4, 4));
  OK(cudaMemcpyFromSymbol(all, weights, sizeof all));
  EXPECT(all[0] == 1 && all[1] == 7 && all[3] == 0);
  GIVES(cudaMemcpyToSymbol(weights, all, 16, 4), cudaErrorInvalidValue);
  managed_total += 1;
  weigh<<<1, 1>>>();
  OK(cudaDeviceSynchronize());
  OK(cudaGetSymbolAddress((void**)&address, counter));
  OK(cudaGetSymbolSize(&bytes, weights));
  EXPECT(managed_total == 39 && first_of(address) == 6 && bytes == 16);
}

void streams_and_events(int* data) {
  cudaStream_t first, second;
  cudaEvent_t start, end;
  int *seen, calls = 0;
  float milliseconds = -1;
  OK(cudaStreamCreate(&first));
  OK(cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking));
  OK(cudaEventCreate(&start));
  OK(cudaEventCreate(&end));
  OK(cudaMallocHost(&seen, 4));
  GIVES(cudaEventElapsedTime(&milliseconds, start, end), cudaErrorInvalidResourceHandle);
  OK(cudaMemsetAsync(data, 0, 4, first));
  add<<<1, 1, 0, first>>>(data, 4);
  OK(cudaEventRecord(start, first));
  OK(cudaStreamWaitEvent(second, start));
  OK(cudaMemcpyAsync(seen, data, 4, cudaMemcpyDeviceToHost, second));
  OK(cudaLaunchHostFunc(second, [](void* value) { *static_cast<int*>(value) *= 2; }, seen));
  OK(cudaStreamAddCallback(second, [](cudaStream_t, cudaError_t, void* count) { ++*static_cast<int*>(count); }, &calls, 0));
  OK(cudaEventRecord(end, second));
  OK(cudaEventSynchronize(end));
  OK(cudaStreamQuery(second));
  OK(cudaEventElapsedTime(&milliseconds, start, end));
  EXPECT(*seen == 8 && calls == 1 && milliseconds >= 0);

  cudaGraph_t graph;
  cudaGraphExec_t executable;
  OK(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal));
  OK(cudaEventRecord(start, first));
  OK(cudaStreamWaitEvent(second, start));
  add<<<1, 1, 0, second>>>(data, 10);
  OK(cudaEventRecord(end, second));
  OK(cudaStreamWaitEvent(first, end));
  OK(cudaStreamEndCapture(first, &graph));
  OK(cudaGraphInstantiate(&executable, graph));
  OK(cudaGraphDestroy(graph));
  EXPECT(first_of(data) == 4);
  for (int i = 0; i < 3; ++i) OK(cudaGraphLaunch(executable, second));
  OK(cudaStreamSynchronize(second));
  EXPECT(first_of(data) == 34);
  OK(cudaStreamDestroy(first));
}

void graph_with_late_edges(int* data) {
  cudaGraph_t graph;
  cudaGraphNode_t launch, fill;
  cudaGraphExec_t executable;
  int amount = 2;
  void* arguments[] = {&data, &amount};
  const cudaKernelNodeParams kernel = {(void*)add, 1, 1, 0, arguments};
  const cudaMemsetParams zeros = {data, 0, 70000, 4, 1, 1};
  OK(cudaGraphCreate(&graph, 0));
  OK(cudaGraphAddKernelNode(&launch, graph, nullptr, 0, &kernel));
  OK(cudaGraphAddMemsetNode(&fill, graph, nullptr, 0, &zeros));
  OK(cudaGraphAddDependencies(graph, &fill, &launch, nullptr, 1));
  OK(cudaGraphInstantiate(&executable, graph));
  amount = 3;
  OK(cudaGraphLaunch(executable, 0));
  EXPECT(first_of(data) == 70002);
  OK(cudaGraphExecKernelNodeSetParams(executable, launch, &kernel));
  OK(cudaGraphLaunch(executable, 0));
  EXPECT(first_of(data) == 70003);
}

void functions(int* data) {
  cudaFuncAttributes attributes;
  int blocks = 0, grid = 0, block = 0;
  OK(cudaFuncGetAttributes(&attributes, use_shared));
  EXPECT(attributes.ptxVersion == 75 && attributes.maxDynamicSharedSizeBytes == 48 << 10);
  use_shared<<<1, 1, 64 << 10>>>(data, 16383);
  GIVES(cudaGetLastError(), cudaErrorInvalidValue);
  OK(cudaFuncSetAttribute(use_shared, cudaFuncAttributeMaxDynamicSharedMemorySize, 64 << 10));
  const cudaLaunchConfig_t configuration = {1, 1, 64 << 10};
  OK(cudaLaunchKernelEx(&configuration, use_shared, data, 16383));
  EXPECT(first_of(data) == 9);
  OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, use_shared, 32, 64 << 10));
  OK(cudaOccupancyMaxPotentialBlockSize(&grid, &block, add));
  EXPECT(blocks >= 1 && blocks <= 3 && grid > 0 && block == 1024);
}

void threads() {
  std::vector<std::thread> team;
  for (int i = 0; i < 4; ++i) {
    team.emplace_back([i] {
      int* own;
      OK(cudaMalloc(&own, 4));
      OK(cudaMemsetAsync(own, 0, 4, cudaStreamPerThread));
      for (int turn = 0; turn < 50; ++turn) add<<<1, 1, 0, cudaStreamPerThread>>>(own, i);
      OK(cudaStreamSynchronize(cudaStreamPerThread));
      EXPECT(first_of(own) == 50 * i);
    });
  }
  for (std::thread& thread : team) thread.join();
}

int main() {
  int* data;
  devices();
  OK(cudaMalloc(&data, 256));
  errors(data);
  kinds_of_memory(data);
  pitched_memory();
  symbols();
  streams_and_events(data);
  graph_with_late_edges(data);
  functions(data);
  threads();
  std::printf("passed\n");
}
