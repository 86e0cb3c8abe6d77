for name = {'zeros', 'ones', 'nan', 'Inf', 'eye'}
  assert(gather(eval(['gpuArray.' name{1} '(2, 3, ''single'')'])), feval(name{1}, 2, 3, 'single'));
end
g = gpuArray(single([1 2 3]));
assert(gather(zeros(2, 'like', g)), zeros(2, 'single'));
assert(gather(gpuArray.true([1 2])), true(1, 2));
assert(gather(gpuArray.colon(0, 0.1, 0.3)), 0:0.1:0.3, eps);
assert(gather(gpuArray.linspace(0, 1, 5)), linspace(0, 1, 5));
assert(gather(mean(gpuArray.rand(1e4, 1))), 0.5, 0.02);
assert(gather(std(randn(1e4, 1, 'like', g))), single(1), 0.05);
assert(~isequal(gpuArray.rand(3), gpuArray.rand(3)));
assert({class(g), classUnderlying(g), underlyingType(g), isaUnderlying(g, 'float')}, {'gpuArray', 'single', 'single', true});
[a, b] = gather(g, 'text');
assert({a, b}, {single([1 2 3]), 'text'});
assert(strtrim(evalc('disp(g)')), '1   2   3');

save('-v7', 'saved.mat', 'g');
assert(gather(load('saved.mat').g + 1), single([2 3 4]));
ref = gpulib_ref(g);
ref{1}(2) = 0;
fails(@() gpulib_mex('gather', ref), 'from another process');

steps = 0;
x = gpuArray(100);
while x > 1
  x = x / 2;
  steps = steps + 1;
end
assert(steps, 7);

% A chain is one pass over memory, and updating an array that nothing else holds does not copy it.
big = gpuArray(rand(1000, 1));
programs = @() gpulib_mex('count')(2);
wait(gpuDevice);
before = programs();
gather(sqrt(big .* big + 1) - 2 * big);
assert(programs() - before, 1);
big(3) = 0;
wait(gpuDevice);
assert(programs() - before, 2);

device = gpuDevice;
assert(device.Index == 1 && gpuDeviceCount >= 1 && device.AvailableMemory <= device.TotalMemory);
fails(@() gpuArray.zeros(1e6, 1e6), 'out of memory');
fails(@() gpuDevice(99), 'device');
assert(existsOnGPU(g));
reset(device);
assert(~existsOnGPU(g));
fails(@() g + 1, 'no longer exists');
for select = {1, []}
  g = gpuArray(1);
  gpuDevice(select{1});
  assert(~existsOnGPU(g));
end

warning('off', 'Octave:shadowed-function');
addpath(fullfile(fileparts(which('gather')), 'overrides'));
assert(gather(ones(2, 'single', 'gpuArray')), ones(2, 'single'));
assert(class(rand(2, 'gpuArray')), 'gpuArray');
