// Scales each row to unit length, 32 items to a row. Portable OpenCL has no shuffle, so they meet in local memory.
__kernel void row_norms(int width, __global const float *in, __global float *out) {
  __local float shown[256];
  int lane = get_local_id(0) % 32, row = (get_group_id(0) * get_local_size(0) + get_local_id(0)) / 32;
  float sum = 0.0f;
  for (int i = lane; i < width; i += 32) sum += in[row * width + i] * in[row * width + i];
  for (int gap = 16; gap > 0; gap /= 2) {
    shown[get_local_id(0)] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    sum += shown[get_local_id(0) ^ gap];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  float scale = 1.0f / sqrt(sum);
  for (int i = lane; i < width; i += 32) out[row * width + i] = in[row * width + i] * scale;
}
