function host = logical(x)
  % A host array, since Octave's `if` and `while` come here. x ~= 0 stays on the device.
  host = logical(gather(x));
end
