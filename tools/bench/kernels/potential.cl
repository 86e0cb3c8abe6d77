// The gravitational potential at each of n bodies, in double precision.
__kernel void potential(int n, __global const double *x, __global const double *y, __global const double *mass, __global double *out) {
  int i = get_group_id(0) * get_local_size(0) + get_local_id(0);
  if (i >= n) return;
  double sum = 0.0;
  for (int j = 0; j < n; j++) {
    double dx = x[j] - x[i], dy = y[j] - y[i];
    sum += mass[j] / sqrt(dx * dx + dy * dy + 0.01);
  }
  out[i] = sum;
}
