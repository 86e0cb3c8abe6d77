resident_bytes = @() 4096 * sscanf(fileread('/proc/self/statm'), '%d')(2);
x = gpuArray(1:100);
for count = [1000, 50000]
  [resident, live] = deal(resident_bytes(), gpulib_mex('count')(1));
  for i = 1:count
    y = (x + 1) .* x;
  end
  clear y
end
assert(gpulib_mex('count')(1), live);
assert(resident_bytes() - resident < 2e6);
