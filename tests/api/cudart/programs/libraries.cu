// Cooperative groups, CUB and Thrust.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <thrust/device_vector.h>
#include <thrust/scan.h>
#include <thrust/sort.h>

#include <algorithm>
#include <cub/block/block_scan.cuh>
#include <cub/device/device_reduce.cuh>
#include <numeric>
#include <random>

#include "expect.h"

namespace cg = cooperative_groups;

__global__ void total_by_tiles(const int* data, int* total) {
  const auto tile = cg::tiled_partition<16>(cg::this_thread_block());
  const int sum = cg::reduce(tile, data[cg::this_grid().thread_rank()], cg::plus<int>());
  if (tile.thread_rank() == 0) atomicAdd(total, sum);
}

__global__ void scan_block(int* data) {
  using Scan = cub::BlockScan<int, 128>;
  __shared__ Scan::TempStorage storage;
  Scan(storage).InclusiveSum(data[threadIdx.x], data[threadIdx.x]);
}

int main() {
  std::vector<int> host(100'003), back(host.size());
  std::minstd_rand random(1);
  for (int& item : host) item = random() % 1000;
  thrust::device_vector<int> data(host.begin(), host.end()), total(1);
  int *items = data.data().get(), *sum = total.data().get();

  total_by_tiles<<<10, 256>>>(items, sum);
  EXPECT(total[0] == std::accumulate(host.begin(), host.begin() + 2560, 0));

  size_t bytes = 0;
  OK(cub::DeviceReduce::Sum(nullptr, bytes, items, sum, host.size()));
  thrust::device_vector<char> scratch(bytes);
  OK(cub::DeviceReduce::Sum(scratch.data().get(), bytes, items, sum, host.size()));
  EXPECT(total[0] == std::accumulate(host.begin(), host.end(), 0));

  scan_block<<<1, 128>>>(items);
  std::partial_sum(host.begin(), host.begin() + 128, host.begin());
  thrust::sort(data.begin(), data.end());
  std::sort(host.begin(), host.end());
  thrust::inclusive_scan(data.begin(), data.end(), data.begin());
  std::partial_sum(host.begin(), host.end(), host.begin());
  thrust::copy(data.begin(), data.end(), back.begin());
  EXPECT(back == host);
  std::printf("passed\n");
}
