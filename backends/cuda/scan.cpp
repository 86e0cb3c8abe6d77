// Scans in three passes: the total of each chunk, a scan of those totals, and a scan of each chunk
// from there. The order of operations depends only on the shape.
#include <algorithm>

#include "backends/cuda/kernel_cache.hpp"
#include "backends/cuda/value_source.hpp"
#include "core/base/numbers.hpp"

namespace gpulib::cuda {
namespace {

constexpr int threads = 256;

// Both kernels write chunk totals if `output` is null, and otherwise read their scan, if any.
// A thread takes one chunk of one line, and neighbouring threads take neighbouring lines.
constexpr std::string_view by_threads = R"(
extern "C" __global__ void run(const T* input, T* output, Total* totals, i64 length, i64 inner, i64 chunk, i64 chunks, i64 count) {
  const i64 id = (i64)blockIdx.x * blockDim.x + threadIdx.x;
  if (id >= count) return;
  const i64 index = id / inner % chunks, start = index * chunk;
  i64 at = (id / inner / chunks * length + start) * inner + id % inner;
  Total running = output && index > 0 ? totals[id - inner] : IDENTITY;
  _Pragma("unroll 4") for (i64 left = min(chunk, length - start); left > 0; --left, at += inner) {
    running = running OP (Total)input[at];
    if (output) output[at] = (T)running;
  }
  if (!output) totals[id] = running;
})";

// A block takes one chunk of a contiguous line, and each thread ITEMS neighbours in it.
constexpr int items = 11;  // odd, so that threads meet in no bank of shared memory
constexpr std::string_view by_blocks = R"(
extern "C" __global__ void run(const T* input, T* output, Total* totals, i64 length, i64, i64 chunk, i64 chunks, i64) {
  __shared__ T tile[256 * ITEMS];
  __shared__ Total warps[8];
  const int thread = threadIdx.x, lane = thread % 32;
  const i64 index = blockIdx.x % chunks, start = blockIdx.x / chunks * length + index * chunk;
  const int size = min(chunk, length - index * chunk);
  _Pragma("unroll") for (int i = thread; i < thread + 256 * ITEMS; i += 256) tile[i] = i < size ? input[start + i] : (T)IDENTITY;
  __syncthreads();
  T* own = tile + thread * ITEMS;
  Total running = IDENTITY;
  for (int i = 0; i < ITEMS; ++i) running = running OP (Total)own[i];
  for (int gap = 1; gap < 32; gap *= 2) {
    const Total before = __shfl_up_sync(~0u, running, gap);
    if (lane >= gap) running = before OP running;
  }
  if (lane == 31) warps[thread / 32] = running;
  __syncthreads();
  Total before = output && index > 0 ? totals[blockIdx.x - 1] : IDENTITY;
  for (int w = 0; w < thread / 32; ++w) before = before OP warps[w];
  if (!output) {
    if (thread == 255) totals[blockIdx.x] = before OP running;
    return;
  }
  running = __shfl_up_sync(~0u, running, 1);
  running = lane == 0 ? before : before OP running;
  for (int i = 0; i < ITEMS; ++i) own[i] = (T)(running = running OP (Total)own[i]);
  __syncthreads();
  for (int i = thread; i < size; i += 256) output[start + i] = tile[i];
})";

}  // namespace

void run_scan(KernelCache& kernels, const gpulib_scan& scan) {
  const bool floating = is_floating(scan.dtype), adds = scan.combine == GPULIB_OP_ADD;
  const DType element = floating ? scan.dtype : integer_type(size_of(scan.dtype), false);
  const DType total = floating ? GPULIB_FLOAT64 : element;
  const std::string definitions = text(
      "typedef {} T;\ntypedef {} Total;\n#define OP {}\n#define IDENTITY (Total){}\n#define ITEMS "
      "{}",
      type_name(element), type_name(total), adds ? '+' : '*',
      !adds      ? "1"
      : floating ? "-0.0"
                 : "0",
      items);

  const bool blockwise = scan.inner == 1 && scan.length > 64;
  const int64_t lines = scan.outer * scan.inner;
  const int64_t wanted_threads = int64_t{kernels.gpu().properties().processors} * 2048;
  const int64_t chunk =
      blockwise ? int64_t{threads} * items
                : std::max<int64_t>(ceil_div(scan.length, ceil_div(wanted_threads, lines)), 64);
  const int64_t chunks = ceil_div(scan.length, chunk), count = lines * chunks;
  const auto pass = [&](Address output, Address totals) {
    kernels.launch(blockwise ? "scan by blocks" : "scan by threads", definitions,
                   blockwise ? by_blocks : by_threads, blockwise ? count : ceil_div(count, threads),
                   threads, scan.input, output, totals, scan.length, scan.inner, chunk, chunks,
                   count);
  };
  if (chunks == 1) return pass(scan.output, 0);
  const auto totals = kernels.gpu().allocate(2 * count * size_of(total));
  const Address scanned = totals->address() + count * size_of(total);
  pass(0, totals->address());
  run_scan(kernels,
           {total, scan.combine, scan.outer, chunks, scan.inner, totals->address(), scanned});
  pass(scan.output, scanned);
}

}  // namespace gpulib::cuda
