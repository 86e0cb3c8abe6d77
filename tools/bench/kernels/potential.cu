// The gravitational potential at each of n bodies, in double precision.
extern "C" __global__ void potential(int n, const double *x, const double *y, const double *mass, double *out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  double sum = 0.0;
  for (int j = 0; j < n; j++) {
    double dx = x[j] - x[i], dy = y[j] - y[i];
    sum += mass[j] / sqrt(dx * dx + dy * dy + 0.01);
  }
  out[i] = sum;
}
