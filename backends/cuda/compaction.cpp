#include "backends/cuda/kernel_cache.hpp"
#include "core/base/numbers.hpp"

namespace gpulib::cuda {
namespace {

// A block takes a chunk, and each warp a consecutive part of it, 32 flags at a time.
constexpr std::string_view source = R"(
extern "C" __global__ void run(const unsigned char* flags, i64* counts, i64* positions, i64 length) {
  constexpr int items = CHUNK / 256;
  __shared__ int warp_counts[8];
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  const i64 first = (i64)blockIdx.x * CHUNK + warp * 32 * items + lane;
  unsigned set[items];
  _Pragma("unroll") for (int i = 0; i < items; ++i) set[i] = first + 32 * i < length ? flags[first + 32 * i] : 0;
  int count = 0;
  _Pragma("unroll") for (int i = 0; i < items; ++i) count += __popc(set[i] = __ballot_sync(~0u, set[i]));
  if (lane == 0) warp_counts[warp] = count;
  __syncthreads();
  i64 next = positions && blockIdx.x > 0 ? counts[blockIdx.x - 1] : 0;
  for (int w = 0; w < warp; ++w) next += warp_counts[w];
  if (!positions) {
    if (threadIdx.x == 255) counts[blockIdx.x] = next + count;
    return;
  }
  const i64 limit = counts[blockIdx.x];
  _Pragma("unroll") for (int i = 0; i < items; ++i) {
    const i64 at = next + __popc(set[i] & ((1u << lane) - 1));
    if ((set[i] >> lane & 1) && at < limit) positions[at] = first + 32 * i;
    next += __popc(set[i]);
  }
})";

}  // namespace

void run_compaction(KernelCache& kernels, const gpulib_compaction& job) {
  static const std::string definitions = text("#define CHUNK {}", int{GPULIB_COMPACTION_CHUNK});
  kernels.launch("compaction", definitions, source, ceil_div(job.length, GPULIB_COMPACTION_CHUNK),
                 256, job.flags, job.counts, job.positions, job.length);
}

}  // namespace gpulib::cuda
