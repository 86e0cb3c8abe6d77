// Sorts each run of 256 integers with a sorting network.
__kernel void bitonic_sort(__global const int *in, __global int *out) {
  __local int keys[256];
  int t = get_local_id(0);
  keys[t] = in[get_group_id(0) * 256 + t];
  barrier(CLK_LOCAL_MEM_FENCE);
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
      barrier(CLK_LOCAL_MEM_FENCE);
    }
  out[get_group_id(0) * 256 + t] = keys[t];
}
