; How often each of these has happened in this process. `programs` counts passes over memory.
function gpuCounters
  compile_opt idl2
  on_error, 2
  gpu__call, 'counters', gpu__values(0), n
  return, {compilations: n[0], cache_hits: n[1], programs: n[2], launches: n[3], fallbacks: n[4]}
end
