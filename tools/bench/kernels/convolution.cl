// A square filter of any radius over an image whose edges repeat.
__kernel void convolution(int w, int h, int radius, __global const float *weights, __global const float *in, __global float *out) {
  int x = get_group_id(0) * get_local_size(0) + get_local_id(0);
  int y = get_group_id(1) * get_local_size(1) + get_local_id(1);
  if (x >= w || y >= h) return;
  float sum = 0.0f;
  for (int dy = -radius; dy <= radius; dy++)
    for (int dx = -radius; dx <= radius; dx++) {
      int u = min(max(x + dx, 0), w - 1), v = min(max(y + dy, 0), h - 1);
      sum += weights[(dy + radius) * (2 * radius + 1) + dx + radius] * in[v * w + u];
    }
  out[y * w + x] = sum;
}
