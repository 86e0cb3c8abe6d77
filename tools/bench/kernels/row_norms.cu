// Scales each row to unit length, a warp to a row.
extern "C" __global__ void row_norms(int width, const float *in, float *out) {
  int lane = threadIdx.x % 32, row = (blockIdx.x * blockDim.x + threadIdx.x) / 32;
  float sum = 0.0f;
  for (int i = lane; i < width; i += 32) sum += in[row * width + i] * in[row * width + i];
  for (int gap = 16; gap > 0; gap /= 2) sum += __shfl_xor_sync(0xffffffff, sum, gap);
  float scale = 1.0f / sqrtf(sum);
  for (int i = lane; i < width; i += 32) out[row * width + i] = in[row * width + i] * scale;
}
