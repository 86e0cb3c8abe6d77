// An exclusive prefix sum of each run of 512 integers, by an up-sweep and a down-sweep.
extern "C" __global__ void block_scan(const int *in, int *out) {
  __shared__ int tree[512];
  int t = threadIdx.x, start = blockIdx.x * 512;
  tree[t] = in[start + t];
  tree[t + 256] = in[start + t + 256];
  int gap = 1;
  for (int active = 256; active > 0; active >>= 1, gap *= 2) {
    __syncthreads();
    if (t < active) tree[gap * (2 * t + 2) - 1] += tree[gap * (2 * t + 1) - 1];
  }
  if (t == 0) tree[511] = 0;
  for (int active = 1; active < 512; active *= 2) {
    gap >>= 1;
    __syncthreads();
    if (t < active) {
      int left = gap * (2 * t + 1) - 1, right = left + gap, held = tree[left];
      tree[left] = tree[right];
      tree[right] += held;
    }
  }
  __syncthreads();
  out[start + t] = tree[t];
  out[start + t + 256] = tree[t + 256];
}
