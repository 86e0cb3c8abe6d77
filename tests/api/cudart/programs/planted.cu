// Kernels with one bug each, and correct ones that look alike. The argument names the one to run.
// A bug's line ends with its kernel's name.
#include <cooperative_groups.h>

#include <map>
#include <string>

#include "expect.h"

#define KERNEL(name) __global__ void name(int* data, int* freed, int one)
#define T threadIdx.x

__device__ int table[8], after_table[8];

KERNEL(global_write) { data[T + one] = 1; }  // global_write
KERNEL(global_byte) { data[T] = ((char*)data)[511 + one]; }  // global_byte
KERNEL(global_before) { atomicAdd(data + (int)T - one, 1); }  // global_before
KERNEL(variable) { table[T / 16 + one] = after_table[0]; }  // variable
KERNEL(from_malloc) {
  volatile char* block = (char*)malloc(5);
  block[4 + one] = 1;  // from_malloc
}
KERNEL(shared_write) {
  __shared__ int s[128];
  s[T + one] = 1;  // shared_write
  __syncthreads();
  data[T] = s[one];
}
KERNEL(shared_neighbour) {
  __shared__ char a[128], b[128];
  a[T] = b[T] = T;
  __syncthreads();
  data[T] = a[T + one] + b[T + one];  // shared_neighbour
}
KERNEL(shared_dynamic) {
  extern __shared__ int s[];
  s[T + one] = 1;  // shared_dynamic
}
KERNEL(local_read) {
  volatile int a[7];
  for (int i = 0; i < 7; ++i) a[i] = i;
  data[T] = a[T % 7 + one];  // local_read
}
KERNEL(misaligned_global) { data[T] = *(int*)((char*)data + one); }  // misaligned_global
KERNEL(misaligned_double) { ((double*)(data + one))[T % 4] = T; }  // misaligned_double
KERNEL(misaligned_shared) {
  __shared__ int s[256];
  *(int*)((char*)(s + T) + one) = 1;  // misaligned_shared
  __syncthreads();
  data[T] = s[T];
}
KERNEL(after_free) { data[T] = freed[T]; }  // after_free
KERNEL(uninitialised) {
  __shared__ int s[128];
  if (T < 100 || blockIdx.x < 2) s[T] = 1;
  __syncthreads();
  data[T] = s[127 - T];  // uninitialised
}
KERNEL(uninitialised_counter) {
  __shared__ int count;
  data[T] = atomicAdd(&count, one);  // uninitialised_counter
}
KERNEL(race_read) {
  __shared__ int s[128];
  s[T] = T;
  data[T] = s[T / 2];  // race_read
}
KERNEL(race_write) {
  __shared__ int s[128];
  s[T] = T;
  __syncthreads();
  const int next = s[(T + 64 * one) % 128];
  s[T] = next;  // race_write
  __syncthreads();
  data[T] = s[T];
}
KERNEL(race_sum) {
  __shared__ int sum;
  if (T == 0) sum = 0;
  __syncthreads();
  sum += T;  // race_sum
  __syncthreads();
  data[T] = sum;
}
KERNEL(race_in_one_block) {
  __shared__ int s[128];
  s[blockIdx.x == 2 ? T / 2 : T] = T;  // race_in_one_block
  __syncthreads();
  data[T] = s[one];
}
KERNEL(race_in_update) {
  __shared__ int s[128];
  s[T] = blockIdx.x == 2 ? T : 0;
  __syncthreads();
  const int held = s[T / 2];
  if (held > 40 * one) s[T / 2] = held + T;  // race_in_update
  __syncthreads();
  data[T] = s[T];
}
KERNEL(barrier_skipped) {
  if (T < 48) __syncthreads();  // barrier_skipped
  data[T] = 1;
}
KERNEL(barrier_split) {
  if (T < 48) {
    data[T] = 1;
    __syncthreads();  // barrier_split
    data[T] += one;
  }
  __syncthreads();
}

KERNEL(correct_early_return) {
  __shared__ int s[100];
  if (T >= 100) return;
  s[T] = T;
  __syncthreads();
  data[T] = s[99 - T];
}
KERNEL(correct_warp_sync) {
  __shared__ int s[128];
  s[T] = T;
  __syncwarp();
  data[T] = s[T ^ one];
}
KERNEL(correct_same_value) {
  __shared__ int found;
  if (T == 0) found = 0;
  __syncthreads();
  if (T % 3 == one) found = blockIdx.x + 1;
  __syncthreads();
  data[T] = found;
}
KERNEL(correct_update) {
  __shared__ int s[128];
  s[T] = T;
  __syncthreads();
  const int held = s[T / 2];
  if (held > 400 * one) s[T / 2] = held + T;
  __syncthreads();
  data[T] = s[T];
}
KERNEL(correct_atomics) {
  __shared__ int counts[4];
  if (T < 4) counts[T] = 0;
  cooperative_groups::this_thread_block().sync();
  atomicAdd(counts + T % 4, one);
  data[T] = __syncthreads_or(T) + counts[T % 4];
}
KERNEL(correct_lock) {
  __shared__ int lock, sum;
  if (T == 0) lock = sum = 0;
  __syncthreads();
  if (T % 32 == 0) {
    while (atomicCAS(&lock, 0, 1) != 0) continue;
    __threadfence_block();
    sum += one;
    __threadfence_block();
    atomicExch(&lock, 0);
  }
  __syncthreads();
  data[T] = sum;
}
KERNEL(correct_long_loop) {
  __shared__ int s[128];
  s[T] = T;
  for (int turn = 0; turn < 50'000 * one; ++turn) {
    __syncthreads();
    const int next = s[(T + one) % 128];
    __syncthreads();
    s[T] = next;
  }
  data[T] = s[T];
}

int main(int, char** argv) {
#define ROW(name) {#name, name}
  const std::map<std::string, void (*)(int*, int*, int)> kernels = {
      ROW(global_write), ROW(global_byte), ROW(global_before), ROW(variable), ROW(from_malloc),
      ROW(shared_write), ROW(shared_neighbour), ROW(shared_dynamic), ROW(local_read),
      ROW(misaligned_global), ROW(misaligned_double), ROW(misaligned_shared), ROW(after_free),
      ROW(uninitialised), ROW(uninitialised_counter), ROW(race_read), ROW(race_write),
      ROW(race_sum), ROW(race_in_one_block), ROW(race_in_update), ROW(barrier_skipped), ROW(barrier_split),
      ROW(correct_early_return), ROW(correct_warp_sync), ROW(correct_same_value),
      ROW(correct_update), ROW(correct_atomics), ROW(correct_lock), ROW(correct_long_loop)};
  int *data, *freed, *later;
  cudaMalloc(&data, 512);
  cudaMemset(data, 0, 512);
  cudaMalloc(&freed, 512);
  cudaMalloc(&later, 512);
  cudaFree(freed);
  kernels.at(argv[1])<<<3, 128, 512>>>(data, freed, 1);
  cudaDeviceSynchronize();  // Like many programs, this one ignores errors.
}
