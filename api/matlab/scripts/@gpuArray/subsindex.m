function index = subsindex(x)
  index = gather(x);
  if islogical(index)
    index = find(index);
  end
  index = double(index) - 1;
end
