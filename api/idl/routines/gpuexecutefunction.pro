; Launches a kernel, which works in place. GRID counts blocks, and BLOCKS the threads in each.
pro gpuExecuteFunction, kernel, a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14, a15, a16, $
                        a17, a18, a19, a20, a21, a22, a23, a24, a25, a26, a27, a28, a29, a30, a31, a32, $
                        GRID=grid, BLOCKS=blocks, SHARED_MEMORY=shared_memory, ERROR=error, $
                        NONBLOCKING=nonblocking
  compile_opt idl2
  on_error, 2
  operands = gpu__values(4, kernel, grid, blocks, shared_memory)
  for i = 1, n_params() - 1 do operands = [operands, gpu__value(scope_varfetch('a' + strtrim(i, 2)))]
  gpu__call, 'executefunction', operands, ignored, error, arg_present(error), KEYWORDS=4
end
