; Queues the work on many frames without waiting, and fetches only the sum.
function async_plain, frames, dark
  sum = 0 * dark
  for i = 0, (size(frames))[3] - 1 do sum += sqrt(abs(frames[*, *, i] - dark)) * exp(-dark)
  return, sum
end

function async_gpu, frames, dark_host
  dark = gpuPutArr(dark_host)
  weight = gpuExp(1, -1, dark, 0, 0)
  sum = gpuAdd(0, dark, 0, dark, 0)
  for i = 0, (size(frames))[3] - 1 do begin
    gpuPutArr, frames[*, *, i], frame, /nonblocking
    gpuSub, frame, dark, frame, /nonblocking
    gpuAdd, sum, gpuMult(gpuSqrt(gpuAbs(frame)), weight), sum, /nonblocking
  endfor
  return, gpuGetArr(sum)
end

pro demo_async, n
  if n_elements(n) eq 0 then n = 1024
  compare, 'async', 'async_plain', 'async_gpu', randomu(1, n, n, 16), randomu(2, n, n)
end
