// A square filter of any radius over an image whose edges repeat.
extern "C" __global__ void convolution(int w, int h, int radius, const float *weights, const float *in, float *out) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= w || y >= h) return;
  float sum = 0.0f;
  for (int dy = -radius; dy <= radius; dy++)
    for (int dx = -radius; dx <= radius; dx++) {
      int u = min(max(x + dx, 0), w - 1), v = min(max(y + dy, 0), h - 1);
      sum += weights[(dy + radius) * (2 * radius + 1) + dx + radius] * in[v * w + u];
    }
  out[y * w + x] = sum;
}
