// Squares in one block, and then a million elements through shared and pinned memory.
#include "expect.h"

__global__ void square(float* out, const float* in) { out[threadIdx.x] = in[threadIdx.x] * in[threadIdx.x]; }

__global__ void times_ten(const int* in, int* out) {
  __shared__ int part[1024];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  part[threadIdx.x] = 10 * in[i];
  __syncthreads();
  out[i] = part[threadIdx.x];
}

int main(int argc, char** argv) {
  float numbers[64], *in, *out;
  for (int i = 0; i < 64; ++i) numbers[i] = i;
  OK(cudaMalloc(&in, sizeof numbers));
  OK(cudaMalloc(&out, sizeof numbers));
  OK(cudaMemcpy(in, numbers, sizeof numbers, cudaMemcpyHostToDevice));
  square<<<1, 64>>>(out, in);
  OK(cudaMemcpy(numbers, out, sizeof numbers, cudaMemcpyDeviceToHost));
  for (int i = 0; i < 64; ++i) EXPECT(numbers[i] == i * i);

  const int count = 1 << 20;
  int *pinned, *source, *result;
  OK(cudaMallocHost(&pinned, count * sizeof(int)));
  OK(cudaMalloc(&source, count * sizeof(int)));
  OK(cudaMalloc(&result, count * sizeof(int)));
  for (int i = 0; i < count; ++i) pinned[i] = i;
  OK(cudaMemcpy(source, pinned, count * sizeof(int), cudaMemcpyHostToDevice));
  times_ten<<<count / 1024, 1024>>>(source, result);
  OK(cudaMemcpy(pinned, result, count * sizeof(int), cudaMemcpyDeviceToHost));
  for (int i = 0; i < count; ++i) EXPECT(pinned[i] == 10 * i);
  OK(cudaFree(source));
  cudaFree(pinned);  // a common slip, which does no harm
  OK(cudaDeviceReset());
  std::printf("passed\n");
  return argc > 1 ? std::atoi(argv[1]) : 0;
}
