function stored = saveobj(g)
  % A handle means nothing to another process, so the elements take its place.
  stored = struct('ref', {gather(g)}, 'owner', []);
end
