pro write_text, path, lines
  openw, unit, path, /get_lun
  printf, unit, lines, format='(A)'
  free_lun, unit
end

pro test_a_kernel_from_nvcc
  write_text, 'vectorAdd_kernel.cu', $
    ['extern "C" __global__ void VecAdd_kernel(const float* A, const float* B, float* C, int N) {', $
     '  int i = blockDim.x * blockIdx.x + threadIdx.x;', '  if (i < N) C[i] = A[i] + B[i];', '}']
  spawn, 'nvcc --ptx vectorAdd_kernel.cu'
  module = gpuLoadModule(gpu_read_ptxfile('vectorAdd_kernel.ptx'), error=err)
  kernel = gpuLoadFunction(module, 'VecAdd_kernel', error=err)
  n = 20L
  dx = gpuFindgen(n)
  dy = gpuFindgen(n)
  dz = gpuFltarr(n)
  nThreadsPerBlock = 256L
  nBlocksPerGrid = (n + nThreadsPerBlock - 1L) / nThreadsPerBlock
  gpuExecuteFunction, kernel, dx->_getHandle(), dy->_getHandle(), dz->_getHandle(), n, $
                      GRID=[nBlocksPerGrid], BLOCKS=[nThreadsPerBlock], ERROR=err
  check, err, 0L
  check, dz, 2 * findgen(20)
  gpuExecuteFunction, kernel, dz, findgen(20), dx, 20, BLOCKS=20
  check, dx, 3 * findgen(20)
  gpuExecuteFunction, kernel, dx, dy, ERROR=err
  check, strpos(gpu_errormessage(), 'takes 4 arguments') gt 0, 1b
  missing = gpuLoadFunction(module, 'other', error=err)
  check, strpos(gpu_errormessage(), 'VecAdd_kernel') gt 0, 1b
end

pro test_a_template_from_source_with_shared_memory
  write_text, 'flip.cu', $
    ['template <class T> __global__ void flip(T* x, T scale) {', '  extern __shared__ double held[];', $
     '  const int t = threadIdx.y * blockDim.x + threadIdx.x;', '  held[t] = x[t]; __syncthreads();', $
     '  x[t] = scale * held[LAST - t];', '}']
  kernel = gpuLoadFunction(gpuLoadModule('flip.cu', /file, options=['-DLAST=5']), 'flip<double>')
  x = gpuDindgen(3, 2)
  gpuExecuteFunction, kernel, x, 2, BLOCKS=[3, 2], SHARED_MEMORY=48
  check, x, 2 * (5 - dindgen(3, 2))
  gpuExecuteFunction, kernel, gpuFindgen(6), 2, ERROR=err
  check, strpos(gpu_errormessage(), 'an array of float32') gt 0, 1b
end
