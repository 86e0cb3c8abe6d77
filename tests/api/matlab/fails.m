function fails(work, part)
  % Fails unless calling `work` raises an error with `part` in its message.
  try
    work();
  catch failure
    assert(~isempty(strfind(failure.message, part)), 'another error: %s', failure.message);
    return
  end
  error('%s did not fail', func2str(work));
end
