function display(x)
  fprintf('%s =\n\n', inputname(1));
  disp(x);
  fprintf('\n');
end
