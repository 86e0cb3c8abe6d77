function last = end(x, position, count)
  dims = gpulib_mex('describe', x.ref);
  dims(end + 1:count) = 1;
  dims(count) = prod(dims(count:end));
  last = dims(position);
end
