#include <algorithm>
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

// Long rows: a radix sort on bytes, with one pass over the keys for each (Adinets and Merrill,
// 2022). First, every digit of a row is counted, as [row][pass][digit].
constexpr int64_t counted_keys = 32768;
constexpr std::string_view count_digits = R"(
extern "C" __global__ void run(const Key* keys, u64* counts, i64 length, i64 parts, i64 part_length) {
  __shared__ unsigned seen[sizeof(Key)][256];
  const i64 row = blockIdx.x / (unsigned)parts, start = blockIdx.x % (unsigned)parts * part_length;
  const int size = min(part_length, length - start);
  for (int pass = 0; pass < sizeof(Key); ++pass) seen[pass][threadIdx.x] = 0;
  __syncthreads();
  _Pragma("unroll 8") for (int i = threadIdx.x; i < size; i += 256) {
    const Key key = keys[row * length + start + i];
    _Pragma("unroll") for (int pass = 0; pass < sizeof(Key); ++pass) atomicAdd(&seen[pass][key >> 8 * pass & 255], 1);
  }
  __syncthreads();
  for (int pass = 0; pass < sizeof(Key); ++pass)
    atomicAdd(&counts[(row * sizeof(Key) + pass) * 256 + threadIdx.x], (u64)seen[pass][threadIdx.x]);
})";

// Each warp ranks a consecutive part of a tile. The tile is then put in order in shared memory, so
// that its keys leave in contiguous runs. To place those, a tile adds up the counts that earlier
// ones have posted, back to one that has posted a running total. Tiles take tickets, so an earlier
// one has always started. A post's top byte says which pass and which kind it is.
constexpr std::string_view move_digits = R"(
extern "C" __global__ void __launch_bounds__(256, 3) run(const Key* keys, const Position* positions, Key* keys_out, Position* positions_out,
    const u64* ends, volatile u64* posts, unsigned* tickets, i64 length, i64 tiles, i64 pass) {
  __shared__ union { Key keys[256 * ITEMS]; Position positions[256 * ITEMS]; } ordered;
  __shared__ int before[8][256], warp_totals[8];
  __shared__ i64 destination[256];
  __shared__ unsigned ticket;
  const int thread = threadIdx.x, lane = thread % 32, warp = thread / 32, shift = 8 * pass;
  if (thread == 0) ticket = atomicAdd(tickets + pass, 1);
  for (int w = 0; w < 8; ++w) before[w][thread] = 0;
  __syncthreads();
  const i64 row = ticket / (unsigned)tiles, start = ticket % (unsigned)tiles * (i64)(256 * ITEMS);
  const int size = min((i64)(256 * ITEMS), length - start), first = warp * 32 * ITEMS + lane;
  const i64 source = row * length + start + first;
  Key key[ITEMS];
  int rank[ITEMS];
  _Pragma("unroll") for (int i = 0; i < ITEMS; ++i) key[i] = first + 32 * i < size ? keys[source + 32 * i] : ~(Key)0;
  _Pragma("unroll") for (int i = 0; i < ITEMS; ++i) atomicAdd(&before[warp][key[i] >> shift & 255], 1);
  __syncthreads();

  int count = 0;
  for (int w = 0; w < 8; ++w) count += before[w][thread];
  const u64 own_count = (u64)(2 * pass + 1) << 56, running_total = (u64)(2 * pass + 2) << 56;
  volatile u64* post = posts + (i64)ticket * 256 + thread;
  *post = (start == 0 ? running_total : own_count) + count;
  int end = count;
  for (int gap = 1; gap < 32; gap *= 2) {
    const int earlier = __shfl_up_sync(~0u, end, gap);
    if (lane >= gap) end += earlier;
  }
  if (lane == 31) warp_totals[warp] = end;
  __syncthreads();
  for (int w = 0; w < warp; ++w) end += warp_totals[w];
  for (int w = 0, at = end - count; w < 8; ++w) {
    const int in_warp = before[w][thread];
    before[w][thread] = at;
    at += in_warp;
  }
  __syncthreads();

  _Pragma("unroll") for (int i = 0; i < ITEMS; ++i) {
    const int digit = key[i] >> shift & 255;
    unsigned peers = ~0u;
    _Pragma("unroll") for (int bit = 1; bit < 256; bit *= 2) {
      asm volatile("{ .reg .pred p; .reg .b32 set; and.b32 set, %1, %2; setp.ne.u32 p, set, 0; vote.sync.ballot.b32 set, p, -1;"
          "@!p not.b32 set, set; and.b32 %0, %0, set; }" : "+r"(peers) : "r"(digit), "r"(bit));
    }
    rank[i] = before[warp][digit] + __popc(peers & ((1u << lane) - 1));
    __syncwarp();
    if (peers >> lane == 1) before[warp][digit] = rank[i] + 1;
    __syncwarp();
    ordered.keys[rank[i]] = key[i];
  }

  u64 earlier = 0;
  if (start > 0) {
    for (volatile u64* other = post - 256;; other -= 256) {
      u64 seen;
      do seen = *other; while (seen < own_count);
      earlier += seen << 8 >> 8;
      if (seen >= running_total) break;
    }
    *post = running_total + earlier + count;
  }
  if (thread > 0) earlier += ends[(row * sizeof(Key) + pass) * 256 + thread - 1];
  destination[thread] = row * length + earlier - (end - count);
  __syncthreads();

  _Pragma("unroll") for (int i = 0; i < ITEMS; ++i) {
    const int at = thread + 256 * i;
    key[i] = ordered.keys[at];
    if (at < size) keys_out[destination[key[i] >> shift & 255] + at] = key[i];
  }
  if (!WITH_POSITIONS) return;
  __syncthreads();
  _Pragma("unroll") for (int i = 0; i < ITEMS; ++i) {
    if (first + 32 * i < size) ordered.positions[rank[i]] = pass == 0 ? start + first + 32 * i : positions[source + 32 * i];
  }
  __syncthreads();
  _Pragma("unroll") for (int i = 0; i < ITEMS; ++i) {
    const int at = thread + 256 * i;
    const i64 to = destination[key[i] >> shift & 255] + at;
    if (at < size && pass + 1 < sizeof(Key)) positions_out[to] = ordered.positions[at];
    if (at < size && pass + 1 == sizeof(Key)) ((i64*)positions_out)[to] = ordered.positions[at];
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
  // Positions travel in the narrowest type that holds them, until the last pass.
  const DType position_type = job.length <= UINT32_MAX ? GPULIB_UINT32 : GPULIB_UINT64;
  const int64_t passes = size_of(job.dtype),
                items = passes == 4 && position_type == GPULIB_UINT32 ? 20 : 12;
  const std::string radix_definitions =
      text("{}\ntypedef {} Position;\n#define ITEMS {}\n#define WITH_POSITIONS {}", definitions,
           type_name(position_type), items, job.positions != 0);
  const Gpu& gpu = kernels.gpu();
  const int64_t elements = job.rows * job.length, tiles = ceil_div(job.length, items * threads);
  const auto spare_keys = gpu.allocate(elements * size_of(job.dtype));
  const auto spare_positions =
      job.positions ? gpu.allocate(elements * size_of(position_type)) : nullptr;
  const int64_t ends_bytes = job.rows * passes * 256 * 8, posts_bytes = job.rows * tiles * 256 * 8;
  const int64_t scratch_bytes = ends_bytes + posts_bytes + passes * 4;
  const auto scratch = gpu.allocate(scratch_bytes);
  const Address ends = scratch->address(), posts = ends + ends_bytes, tickets = posts + posts_bytes;
  gpu.check(driver().cuMemsetD8Async(ends, 0, scratch_bytes, nullptr));

  const int64_t part_length = std::clamp(elements / 1024, tile, counted_keys),
                parts = ceil_div(job.length, part_length);
  kernels.launch("radix count", definitions, count_digits, job.rows * parts, threads, job.keys,
                 ends, job.length, parts, part_length);
  run_scan(kernels, {GPULIB_UINT64, GPULIB_OP_ADD, job.rows * passes, 256, 1, ends, ends});
  // An even number of passes leaves the result where it began.
  std::array keys = {job.keys, spare_keys->address()};
  std::array positions = {job.positions, job.positions ? spare_positions->address() : 0};
  for (int64_t pass = 0; pass < passes; ++pass) {
    kernels.launch("radix move", radix_definitions, move_digits, job.rows * tiles, threads, keys[0],
                   positions[0], keys[1], positions[1], ends, posts, tickets, job.length, tiles,
                   pass);
    std::swap(keys[0], keys[1]);
    std::swap(positions[0], positions[1]);
  }
}

}  // namespace gpulib::cuda
