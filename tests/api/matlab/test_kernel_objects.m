write_text('simpleEx.cu', '__global__ void addToVector(float * pi, float c, int vecLen) {', ...
           '  int idx = blockIdx.x * blockDim.x + threadIdx.x; if (idx < vecLen) pi[idx] += c; }');
mexcuda -ptx simpleEx.cu
kernels = {parallel.gpu.CUDAKernel("simpleEx.ptx", "simpleEx.cu"), ...
           parallel.gpu.CUDAKernel("simpleEx.ptx", "float *,float,int"), ...
           parallel.gpu.CUDAKernel(fileread('simpleEx.ptx'), 'float *const, const float, int', 'addTo'), ...
           parallel.gpu.CUDAKernel('simpleEx.cu')};
for i = 1:numel(kernels)
  k = kernels{i};
  assert({k.ThreadBlockSize, k.GridSize, k.SharedMemorySize}, {[1 1 1], [1 1 1], 0});
  assert({k.EntryPoint, k.MaxNumLHSArguments, k.NumRHSArguments, k.MaxThreadsPerBlock}, {'_Z11addToVectorPffi', 1, 3, 1024});
  assert(k.ArgumentTypes, {'inout single vector', 'in single scalar', 'in int32 scalar'});
  k.ThreadBlockSize = 4;
  k.GridSize(1) = 2;
  given = gpuArray(single([1 2 3; 4 5 6]));
  assert(gather(feval(k, given, 0.5, 5)), single([1.5 2.5 3.5; 4.5 5.5 6]));
  assert(gather(given), single([1 2 3; 4 5 6]));
  assert(gather(k.feval(1:3, gpuArray(single(2)), 2.4)), single([3 4 3]));
end
fails(@() feval(k, gpuArray(1:3), 1, 3), 'an array of float64');
fails(@() feval(k, 1:3, 1), 'takes 3 arguments');
fails(@() feval(k, 1:3, [1 2], 3), 'argument 2');
function ask_for_two(k)
  [a, b] = feval(k, 1:3, 1, 3);
end
fails(@() ask_for_two(k), 'has 1 outputs');
function change(k, name, value)
  k.(name) = value;
end
fails(@() change(k, 'ThreadBlockSize', [64 64]), 'MaxThreadsPerBlock is 1024');
fails(@() change(k, 'ThreadBlockSize', [1 1 1 1]), '1 to 3 positive integers');
fails(@() change(k, 'GridSize', [1 1e6]), '1 to 3 positive integers');
fails(@() change(k, 'SharedMemorySize', 1e9), 'SharedMemorySize');
fails(@() change(k, 'EntryPoint', 'other'), 'private');
assert(k.ThreadBlockSize, [4 1 1]);

write_text('my fun.cu', '__global__ void add1(double * a, double b) { *a += b; }', ...
           '__global__ void add2(double * v1, const double * v2) { v1[threadIdx.x] += v2[threadIdx.x]; }');
mexcuda('-ptx', 'my fun.cu', '-output', 'it''s');
held.k = parallel.gpu.CUDAKernel('it''s.ptx', 'my fun.cu', 'add1');
assert(gather(feval(held.k, 2, 3)), 5);
fails(@() parallel.gpu.CUDAKernel('it''s.ptx', 'my fun.cu', 'add'), 'add2');
fails(@() mexcuda('-ptx', 'missing.cu'), 'nvcc failed');
fails(@() mexcuda('-ptx', '$(touch ran).cu'), 'cannot be given');

assert(existsOnGPU(k));
reset(gpuDevice);
assert(~existsOnGPU(k));
fails(@() feval(k, 1, 1, 1), 'no longer exists');
delete(k);
