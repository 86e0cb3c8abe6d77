// Small kernels of the kinds that GPULib's and MATLAB's manuals and CUDA tutorials begin with.
extern "C" __global__ void vector_add(const float* a, const float* b, float* sum, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) sum[i] = a[i] + b[i];
}

__global__ void add_constant(float* values, float constant, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) values[i] += constant;
}

template <typename T>
__global__ void get_nans(T* matrix, const int* shape) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row < shape[0] && column < shape[1]) matrix[column * shape[0] + row] = sizeof(T) == 4 ? nanf(0) : nan(0);
}
template __global__ void get_nans<float>(float*, const int*);
template __global__ void get_nans<double>(double*, const int*);

__global__ void square(float* out, float* in) { out[threadIdx.x] = in[threadIdx.x] * in[threadIdx.x]; }

__global__ void times_ten(int* in, int* out) {
  __shared__ int staged[1024];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  staged[threadIdx.x] = 10 * in[i];
  __syncthreads();
  out[i ^ 1] = staged[threadIdx.x ^ 1];
}
