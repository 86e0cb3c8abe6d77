special = @(type, nan) sprintf(['template<> __global__ void get_nans<%s>(%s* out, const int* dims) {' ...
    'const int tx = blockIdx.x*blockDim.x + threadIdx.x, ty = blockIdx.y*blockDim.y + threadIdx.y;' ...
    'if (tx < dims[1] && ty < dims[0]) out[tx*dims[0] + ty] = %s(0); }'], type, type, nan);
write_text('get_nans.cu', 'template<typename T> __global__ void get_nans(T*, const int*);', ...
           special('double', 'nan'), special('float', 'nanf'));
mexcuda -ptx get_nans.cu
fails(@() parallel.gpu.CUDAKernel('get_nans.ptx', 'get_nans.cu'), 'get_nans<float>');
kernels = {parallel.gpu.CUDAKernel('get_nans.ptx', 'double* out, const int* dims', '_Z8get_nansIdEvPT_PKi'), 'double';
           parallel.gpu.CUDAKernel('get_nans.ptx', 'float* out, const int * dims', 'IfEv'), 'single';
           parallel.gpu.CUDAKernel('get_nans.ptx', 'get_nans.cu', '_Z8get_nansIfEvPT_PKi'), 'single';
           parallel.gpu.CUDAKernel('get_nans.cu', 'get_nans<double>'), 'double'};
for i = 1:rows(kernels)
  k = kernels{i, 1};
  k.ThreadBlockSize = [4 4];
  assert(gather(feval(k, zeros(2, 3), [2 3])), nan(2, 3, kernels{i, 2}));
end

write_text('mix.cu', '__constant__ float weights[4]; __constant__ int offset;', ...
  '__global__ void mix(const float2* z, float* size, unsigned char* flag, bool negate, unsigned long n) {', ...
  '  extern __shared__ float held[]; const int t = threadIdx.x;', ...
  '  held[t] = weights[t] * z[t].x + z[t].y; __syncthreads();', ...
  '  size[t] = (negate ? -1 : 1) * held[n - 1 - t]; flag[t] += offset; }');
k = parallel.gpu.CUDAKernel('mix.cu');
assert(k.ArgumentTypes, {'in complex single vector', 'inout single vector', 'inout uint8 vector', 'in logical scalar', 'in uint64 scalar'});
k.ThreadBlockSize = 2;
k.SharedMemorySize = 8;
k.setConstantMemory('weights', gpuArray(single([10 100])), 'offset', int32(3));
[sizes, flags] = feval(k, [1 + 2i, 3 + 4i], [0; 0], [1 -5], true, 2);
assert({gather(sizes), gather(flags)}, {single([-304; -12]), uint8([4 3])});
fails(@() setConstantMemory(k, 'other', 1), 'other');
fails(@() setConstantMemory(k, 'offset', 1), 'offset');
