// Allocating and freeing every kind of memory.
#include "api/cudart/memory.hpp"

#include <algorithm>
#include <map>

namespace gpulib::cudart {
namespace {

using Kind = Allocation::Kind;

struct Pool {
  std::map<cudaMemPoolAttr, uint64_t> settings;
  uint64_t used = 0, most_used = 0;
};

struct Memory {
  std::map<const char*, Allocation> allocations;
  Table<cudaMemPool_t, Pool> pools;
  const cudaMemPool_t default_pool = pools.add({}), graph_pool = pools.add({});
  cudaMemPool_t current_pool = default_pool;
};

Memory& memory() { return lasting<Memory>(); }

auto find_start(const void* pointer) {
  return memory().allocations.find(static_cast<const char*>(pointer));
}

void* add(void* pointer, Allocation allocation) {
  memory().allocations.insert_or_assign(static_cast<char*>(pointer), std::move(allocation));
  return pointer;
}

void* allocate(Kind kind, size_t bytes, unsigned flags = 0, cudaMemPool_t pool = nullptr) {
  require(std::cmp_less_equal(bytes, device().properties.memory_bytes), cudaErrorMemoryAllocation);
  if (bytes == 0) return nullptr;
  Pool* account = pool ? &memory().pools[pool] : nullptr;
  const auto size = static_cast<int64_t>(bytes);
  void* pointer = nullptr;
  Handle owner;
  if (kind == Kind::device) {
    owner = make(gpulib_allocate, 0, GPULIB_UINT8, 1, &size, GPULIB_ROW_MAJOR);
    check(gpulib_export(owner, &pointer, nullptr));
  } else {
    owner = make(gpulib_allocate_pinned, 0, size, &pointer);
  }
  if (account) account->most_used = std::max(account->most_used, account->used += bytes);
  return add(pointer, {kind, bytes, std::move(owner), flags, pool});
}

void release(void* pointer, std::initializer_list<Kind> kinds,
             cudaError_t otherwise = cudaErrorInvalidValue) {
  device();
  if (!pointer) return;
  const auto found = find_start(pointer);
  require(found != memory().allocations.end() && found->second.is_in_use &&
              std::ranges::contains(kinds, found->second.kind),
          otherwise);
  Allocation& allocation = found->second;
  allocation.is_in_use = false;
  if (allocation.belongs_to_graph) return;
  if (memory().pools.all().contains(allocation.pool))
    memory().pools[allocation.pool].used -= allocation.bytes;
  memory().allocations.erase(found);
}

void allocate_in_stream(void** pointer, size_t bytes, cudaMemPool_t pool, cudaStream_t stream) {
  if (is_capturing(stream)) return submit(stream, allocation_work(required(pointer), bytes));
  required(pointer) = allocate(Kind::device, bytes, 0, pool);
}

/// The pool keeps nothing back, so it reserves what it uses.
uint64_t& pool_statistic(cudaMemPool_t pool, bool is_high_mark) {
  return is_high_mark ? memory().pools[pool].most_used : memory().pools[pool].used;
}
bool is_high_mark(cudaMemPoolAttr which) {
  return which == cudaMemPoolAttrReservedMemHigh || which == cudaMemPoolAttrUsedMemHigh;
}

const Allocation& managed(const void* pointer, size_t bytes) {
  const Allocation& found = required(find_allocation(pointer, bytes));
  require(found.kind == Kind::managed);
  return found;
}

}  // namespace

const Allocation* find_allocation(const void* pointer, size_t bytes) {
  const auto after = memory().allocations.upper_bound(static_cast<const char*>(pointer));
  if (after == memory().allocations.begin()) return nullptr;
  const auto& [start, allocation] = *std::prev(after);
  const size_t offset = reinterpret_cast<uintptr_t>(pointer) - reinterpret_cast<uintptr_t>(start);
  if (offset >= allocation.bytes) return nullptr;
  require(bytes <= allocation.bytes - offset);
  return &allocation;
}

void add_variable(void* pointer, size_t bytes, bool is_managed) {
  add(pointer, {is_managed ? Kind::managed : Kind::variable, bytes, {}, 0, nullptr, true});
}
void remove_variable(void* pointer) { memory().allocations.erase(static_cast<char*>(pointer)); }

void forget_memory() {
  std::erase_if(memory().allocations, [](const auto& item) { return item.second.owner != 0; });
  for (auto& [handle, pool] : memory().pools.all()) pool = {};
  memory().current_pool = memory().default_pool;
}

Work allocation_work(void*& pointer, size_t bytes) {
  require(bytes > 0);
  pointer = allocate(Kind::device, bytes, 0, memory().graph_pool);
  Allocation& allocation = find_start(pointer)->second;
  allocation.belongs_to_graph = true;
  allocation.is_in_use = false;
  const std::shared_ptr<void> held(pointer, [](void* address) {
    Allocation& orphan = find_start(address)->second;
    orphan.belongs_to_graph = false;
    if (!std::exchange(orphan.is_in_use, true)) release(address, {Kind::device});
  });
  return [held] { find_start(held.get())->second.is_in_use = true; };
}

Work release_work(void* pointer) {
  return [pointer] { release(pointer, {Kind::device, Kind::managed}); };
}

}  // namespace gpulib::cudart

using namespace gpulib::cudart;

cudaError_t cudaMalloc(void** pointer, size_t bytes) {
  return entry([&] { required(pointer) = allocate(Kind::device, bytes); });
}
cudaError_t cudaMallocManaged(void** pointer, size_t bytes, unsigned flags) {
  return entry([&] {
    require(flags == cudaMemAttachGlobal || flags == cudaMemAttachHost);
    required(pointer) = allocate(Kind::managed, bytes);
  });
}
cudaError_t cudaMalloc3D(cudaPitchedPtr* result, cudaExtent extent) {
  return entry([&] {
    const size_t pitch = (extent.width + pitch_alignment - 1) / pitch_alignment * pitch_alignment;
    size_t bytes = 0;
    require(pitch >= extent.width && !__builtin_mul_overflow(pitch, extent.height, &bytes) &&
                !__builtin_mul_overflow(bytes, extent.depth, &bytes),
            cudaErrorMemoryAllocation);
    required(result);
    *result = {allocate(Kind::device, bytes), pitch, extent.width, extent.height};
  });
}
cudaError_t cudaMallocPitch(void** pointer, size_t* pitch, size_t width, size_t height) {
  cudaPitchedPtr made{};
  const cudaError_t error = cudaMalloc3D(pointer && pitch ? &made : nullptr, {width, height, 1});
  if (error == cudaSuccess) std::tie(*pointer, *pitch) = std::pair(made.ptr, made.pitch);
  return error;
}
cudaError_t cudaFree(void* pointer) { return entry(release_work(pointer)); }

cudaError_t cudaHostAlloc(void** pointer, size_t bytes, unsigned flags) {
  return entry([&] { required(pointer) = allocate(Kind::pinned, bytes, flags); });
}
cudaError_t cudaMallocHost(void** pointer, size_t bytes) {
  return cudaHostAlloc(pointer, bytes, 0);
}
cudaError_t cudaFreeHost(void* pointer) {
  return entry([&] { release(pointer, {Kind::pinned}); });
}
cudaError_t cudaHostRegister(void* pointer, size_t bytes, unsigned flags) {
  return entry([&] {
    require(pointer && bytes > 0);
    require(!find_allocation(pointer) && !find_allocation(static_cast<char*>(pointer) + bytes - 1),
            cudaErrorHostMemoryAlreadyRegistered);
    const auto size = static_cast<int64_t>(bytes);
    Handle owner;
    if (device().properties.host_addressable)
      owner = make(gpulib_wrap, 0, pointer, GPULIB_UINT8, 1, &size, nullptr, 0, nullptr, nullptr);
    add(pointer, {Kind::registered, bytes, std::move(owner), flags});
  });
}
cudaError_t cudaHostUnregister(void* pointer) {
  return entry([&] {
    release(&required(static_cast<char*>(pointer)), {Kind::registered},
            cudaErrorHostMemoryNotRegistered);
  });
}
cudaError_t cudaHostGetDevicePointer(void** result, void* pointer, unsigned) {
  return entry([&] {
    const Allocation& found = required(find_allocation(pointer));
    require(found.is_on_host());
    if (found.kind == Kind::registered && found.owner == 0)
      refuse(cudaErrorNotSupported, "registered memory is mapped only on cpu; use cudaHostAlloc");
    required(result) = pointer;
  });
}
cudaError_t cudaHostGetFlags(unsigned* flags, void* pointer) {
  return entry([&] {
    const Allocation& found = required(find_allocation(pointer));
    require(found.kind == Kind::pinned || found.kind == Kind::registered);
    required(flags) = found.flags | cudaHostAllocMapped;
  });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* result, const void* pointer) {
  return entry([&] {
    const Allocation* found = find_allocation(pointer);
    void* address = const_cast<void*>(pointer);
    if (!found) {
      required(result) = {cudaMemoryTypeUnregistered, cudaInvalidDeviceId, nullptr, address};
    } else if (found->is_on_host()) {
      required(result) = {found->kind == Kind::managed ? cudaMemoryTypeManaged : cudaMemoryTypeHost,
                          0, address, address};
    } else {
      required(result) = {cudaMemoryTypeDevice, 0, address, nullptr};
    }
  });
}
cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  return entry([&] {
    const auto info = query<gpulib_memory_info>(gpulib_get_memory_info, 0);
    if (free) *free = info.free_bytes;
    if (total) *total = info.total_bytes;
  });
}

// Managed memory never moves, so these have only their arguments to check.
cudaError_t cudaMemPrefetchAsync(const void* pointer, size_t bytes, cudaMemLocation, unsigned,
                                 cudaStream_t) {
  return entry([&] { managed(pointer, bytes); });
}
cudaError_t cudaMemAdvise(const void* pointer, size_t bytes, cudaMemoryAdvise, cudaMemLocation) {
  return entry([&] { managed(pointer, bytes); });
}
cudaError_t cudaStreamAttachMemAsync(cudaStream_t, void* pointer, size_t bytes, unsigned) {
  return entry([&] { managed(pointer, bytes); });
}

cudaError_t cudaMallocAsync(void** pointer, size_t bytes, cudaStream_t stream) {
  return entry([&] { allocate_in_stream(pointer, bytes, memory().current_pool, stream); });
}
cudaError_t cudaMallocFromPoolAsync(void** pointer, size_t bytes, cudaMemPool_t pool,
                                    cudaStream_t stream) {
  return entry([&] { allocate_in_stream(pointer, bytes, pool, stream); });
}
cudaError_t cudaFreeAsync(void* pointer, cudaStream_t stream) {
  return entry([&] { submit(stream, release_work(pointer)); });
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* wanted) {
  return entry([&] {
    if (required(wanted).handleTypes != cudaMemHandleTypeNone ||
        wanted->location.type != cudaMemLocationTypeDevice)
      refuse(cudaErrorNotSupported, "cudaMemPoolCreate makes only unshared pools of device memory");
    require_device(wanted->location.id);
    required(pool) = memory().pools.add({});
  });
}
cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool) {
  return entry([&] {
    require(pool != memory().default_pool && pool != memory().graph_pool);
    memory().pools.remove(pool);
    if (memory().current_pool == pool) memory().current_pool = memory().default_pool;
  });
}
cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int ordinal) {
  return entry([&] {
    require_device(ordinal);
    required(pool) = memory().default_pool;
  });
}
cudaError_t cudaDeviceGetMemPool(cudaMemPool_t* pool, int ordinal) {
  return entry([&] {
    require_device(ordinal);
    required(pool) = memory().current_pool;
  });
}
cudaError_t cudaDeviceSetMemPool(int ordinal, cudaMemPool_t pool) {
  return entry([&] {
    require_device(ordinal);
    memory().pools[pool];
    memory().current_pool = pool;
  });
}
cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, size_t) {
  return entry([&] {
    memory().pools[pool];
    check(gpulib_trim(0));
  });
}
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr which, void* value) {
  return entry([&] {
    if (is_high_mark(which)) return void(pool_statistic(pool, true) = pool_statistic(pool, false));
    require(which <= cudaMemPoolAttrReleaseThreshold);
    memory().pools[pool].settings[which] = which == cudaMemPoolAttrReleaseThreshold
                                               ? required(static_cast<uint64_t*>(value))
                                               : required(static_cast<int*>(value));
  });
}
cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t pool, cudaMemPoolAttr which, void* value) {
  return entry([&] {
    auto& settings = memory().pools[pool].settings;
    if (which < cudaMemPoolAttrReleaseThreshold) {
      required(static_cast<int*>(value)) =
          static_cast<int>(settings.emplace(which, 1).first->second);
    } else {
      required(static_cast<uint64_t*>(value)) = which == cudaMemPoolAttrReleaseThreshold
                                                    ? settings[which]
                                                    : pool_statistic(pool, is_high_mark(which));
    }
  });
}

cudaError_t cudaDeviceGetGraphMemAttribute(int ordinal, cudaGraphMemAttributeType which,
                                           void* value) {
  return entry([&] {
    require_device(ordinal);
    required(static_cast<uint64_t*>(value)) =
        pool_statistic(memory().graph_pool, which == cudaGraphMemAttrUsedMemHigh ||
                                                which == cudaGraphMemAttrReservedMemHigh);
  });
}
cudaError_t cudaDeviceGraphMemTrim(int ordinal) {
  return entry([&] {
    require_device(ordinal);
    check(gpulib_trim(0));
  });
}
