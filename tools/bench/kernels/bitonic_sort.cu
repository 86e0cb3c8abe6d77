// Sorts each run of 256 integers with a sorting network.
extern "C" __global__ void bitonic_sort(const int *in, int *out) {
  __shared__ int keys[256];
  int t = threadIdx.x;
  keys[t] = in[blockIdx.x * 256 + t];
  __syncthreads();
  for (int run = 2; run <= 256; run *= 2)
    for (int gap = run / 2; gap > 0; gap /= 2) {
      int partner = t ^ gap;
      if (partner > t) {
        int a = keys[t], b = keys[partner];
        if ((a > b) == ((t & run) == 0)) {
          keys[t] = b;
          keys[partner] = a;
        }
      }
      __syncthreads();
    }
  out[blockIdx.x * 256 + t] = keys[t];
}
