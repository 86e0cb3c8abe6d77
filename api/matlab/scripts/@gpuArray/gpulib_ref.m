function ref = gpulib_ref(x)
  % Internal: what stands for the array in calls of the MEX file.
  ref = x.ref;
end
