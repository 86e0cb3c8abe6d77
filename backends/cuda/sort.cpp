#include <bit>

#include "backends/cuda/kernel_cache.hpp"
#include "backends/cuda/value_source.hpp"
#include "core/base/numbers.hpp"

namespace gpulib::cuda {
namespace {

constexpr int threads = 256;
constexpr int64_t tile = 2048;

// Short rows: a bitonic network in shared memory, over as many rows as fit a tile once each is
// padded to a power of two. Ties go by position, which makes it stable and leaves padding last.
constexpr std::string_view network = R"(
extern "C" __global__ void run(Key* keys, i64* positions, i64 rows, i64 length, i64 padded) {
  __shared__ Key key[TILE];
  __shared__ short from[TILE];
  const int width = padded, shift = __ffs(width) - 1;
  const auto place = [&](int i) {
    const i64 row = (i64)blockIdx.x * (TILE >> shift) + (i >> shift);
    return row < rows && (i & (width - 1)) < length ? row * length + (i & (width - 1)) : -1;
  };
  for (int i = threadIdx.x; i < TILE; i += 256) {
    key[i] = place(i) < 0 ? ~(Key)0 : keys[place(i)];
    from[i] = i & (width - 1);
  }
  for (int run = 2; run <= width; run *= 2) {
    for (int gap = run / 2; gap > 0; gap /= 2) {
      __syncthreads();
      for (int pair = threadIdx.x; pair < TILE / 2; pair += 256) {
        const int a = 2 * pair - (pair & (gap - 1)), b = a ^ (2 * gap == run ? run - 1 : gap);
        const Key first = key[a], second = key[b];
        if (first < second || (first == second && from[a] < from[b])) continue;
        key[a] = second, key[b] = first;
        const short held = from[a];
        from[a] = from[b], from[b] = held;
      }
    }
  }
  __syncthreads();
  for (int i = threadIdx.x; i < TILE; i += 256) {
    if (place(i) < 0) continue;
    keys[place(i)] = key[i];
    if (positions) positions[place(i)] = from[i];
  }
})";

// Long rows: a radix sort on bytes. Counts are kept as [row][digit][tile], so that a scan of each
// row's gives where every tile's keys with each digit end.
constexpr std::string_view count_digits = R"(
extern "C" __global__ void run(const Key* keys, u64* counts, i64 length, i64 tiles, i64 shift) {
  __shared__ unsigned seen[256];
  const i64 row = blockIdx.x / (unsigned)tiles, start = blockIdx.x % (unsigned)tiles * (i64)TILE;
  seen[threadIdx.x] = 0;
  __syncthreads();
  _Pragma("unroll") for (int i = 0; i < TILE; i += 256) {
    const i64 at = start + i + threadIdx.x;
    if (at < length) atomicAdd(&seen[keys[row * length + at] >> shift & 255], 1);
  }
  __syncthreads();
  counts[(row * 256 + threadIdx.x) * tiles + start / TILE] = seen[threadIdx.x];
})";

// Each warp ranks a consecutive part of the tile. The tile is then put in order in shared memory,
// so that its keys leave in contiguous runs.
constexpr std::string_view move_digits = R"(
extern "C" __global__ void run(const Key* keys, const i64* positions, Key* keys_out, i64* positions_out, const u64* ends,
                               i64 length, i64 tiles, i64 shift) {
  constexpr int items = TILE / 256;
  __shared__ Key ordered[TILE];
  __shared__ short from[TILE];
  __shared__ int before[8][256], warp_totals[8];
  __shared__ i64 destination[256];
  const int thread = threadIdx.x, lane = thread % 32, warp = thread / 32;
  const i64 row = blockIdx.x / (unsigned)tiles, start = blockIdx.x % (unsigned)tiles * (i64)TILE;
  const int size = min((i64)TILE, length - start), first = warp * 32 * items + lane;
  Key key[items];
  int rank[items];
  _Pragma("unroll") for (int i = 0; i < items; ++i) key[i] = first + 32 * i < size ? keys[row * length + start + first + 32 * i] : ~(Key)0;
  for (int w = 0; w < 8; ++w) before[w][thread] = 0;
  __syncthreads();
  _Pragma("unroll") for (int i = 0; i < items; ++i) {
    const int digit = key[i] >> shift & 255;
    unsigned peers = ~0u;
    _Pragma("unroll") for (int bit = 0; bit < 8; ++bit) {
      const unsigned set = __ballot_sync(~0u, digit >> bit & 1);
      peers &= digit >> bit & 1 ? set : ~set;
    }
    rank[i] = before[warp][digit] + __popc(peers & ((1u << lane) - 1));
    __syncwarp();
    if (peers >> lane == 1) before[warp][digit] = rank[i] + 1;
    __syncwarp();
  }
  __syncthreads();
  int count = 0;
  for (int w = 0; w < 8; ++w) count += before[w][thread];
  int end = count;
  for (int gap = 1; gap < 32; gap *= 2) {
    const int earlier = __shfl_up_sync(~0u, end, gap);
    if (lane >= gap) end += earlier;
  }
  if (lane == 31) warp_totals[warp] = end;
  __syncthreads();
  for (int w = 0; w < warp; ++w) end += warp_totals[w];
  destination[thread] = row * length + ends[(row * 256 + thread) * tiles + start / TILE] - min(end, size);
  for (int w = 0, at = end - count; w < 8; ++w) {
    const int in_warp = before[w][thread];
    before[w][thread] = at;
    at += in_warp;
  }
  __syncthreads();
  _Pragma("unroll") for (int i = 0; i < items; ++i) {
    const int at = before[warp][key[i] >> shift & 255] + rank[i];
    ordered[at] = key[i];
    from[at] = first + 32 * i;
  }
  __syncthreads();
  for (int i = thread; i < size; i += 256) {
    const i64 to = destination[ordered[i] >> shift & 255] + i;
    keys_out[to] = ordered[i];
    if (positions_out) positions_out[to] = shift == 0 ? start + from[i] : positions[row * length + start + from[i]];
  }
})";

}  // namespace

void run_sort(KernelCache& kernels, const gpulib_sorting& job) {
  const std::string definitions =
      text("typedef {} Key;\n#define TILE {}", type_name(job.dtype), tile);
  if (job.length <= tile) {
    const auto padded = static_cast<int64_t>(std::bit_ceil<uint64_t>(job.length));
    return kernels.launch("sorting network", definitions, network,
                          ceil_div(job.rows, tile / padded), threads, job.keys, job.positions,
                          job.rows, job.length, padded);
  }
  const Gpu& gpu = kernels.gpu();
  const int64_t elements = job.rows * job.length, tiles = ceil_div(job.length, tile),
                counts_bytes = job.rows * 256 * tiles * 8;
  const auto spare_keys = gpu.allocate(elements * size_of(job.dtype));
  const auto spare_positions = job.positions ? gpu.allocate(elements * 8) : nullptr;
  const auto counts = gpu.allocate(counts_bytes), ends = gpu.allocate(counts_bytes);
  // An even number of passes leaves the result where it began.
  std::array keys = {job.keys, spare_keys->address()};
  std::array positions = {job.positions, job.positions ? spare_positions->address() : 0};
  for (int64_t shift = 0; shift < int64_t{8} * size_of(job.dtype); shift += 8) {
    kernels.launch("radix count", definitions, count_digits, job.rows * tiles, threads, keys[0],
                   counts->address(), job.length, tiles, shift);
    run_scan(kernels, {GPULIB_UINT64, GPULIB_OP_ADD, job.rows, 256 * tiles, 1, counts->address(),
                       ends->address()});
    kernels.launch("radix move", definitions, move_digits, job.rows * tiles, threads, keys[0],
                   positions[0], keys[1], positions[1], ends->address(), job.length, tiles, shift);
    std::swap(keys[0], keys[1]);
    std::swap(positions[0], positions[1]);
  }
}

}  // namespace gpulib::cuda
