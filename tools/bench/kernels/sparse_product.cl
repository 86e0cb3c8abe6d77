// y = A x for a matrix in compressed rows, a thread to a row.
__kernel void sparse_product(int rows, __global const int *starts, __global const int *columns, __global const float *values,
    __global const float *x, __global float *y) {
  int row = get_group_id(0) * get_local_size(0) + get_local_id(0);
  if (row >= rows) return;
  float sum = 0.0f;
  for (int k = starts[row]; k < starts[row + 1]; k++) sum += values[k] * x[columns[k]];
  y[row] = sum;
}
