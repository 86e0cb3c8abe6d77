; An electromagnetic pulse in a metal box, on Yee's grid.
function fdtd_plain, pulse, steps
  ez = pulse
  hx = 0 * ez
  hy = 0 * ez
  for step = 1, steps do begin
    hx[*, 0:-2] = hx[*, 0:-2] - 0.5 * (ez[*, 1:*] - ez[*, 0:-2])
    hy[0:-2, *] = hy[0:-2, *] + 0.5 * (ez[1:*, *] - ez[0:-2, *])
    ez[1:-2, 1:-2] = ez[1:-2, 1:-2] + 0.5 * ((hy[1:-2, 1:-2] - hy[0:-3, 1:-2]) - (hx[1:-2, 1:-2] - hx[1:-2, 0:-3]))
  endfor
  return, ez
end

function fdtd_gpu, pulse, steps
  ez = gpuPutArr(pulse)
  hx = gpuMult(ez, 0)
  hy = gpuMult(ez, 0)
  for step = 1, steps do begin
    hx[*, 0:-2] = hx[*, 0:-2] - gpuMult(0.5, ez[*, 1:*] - ez[*, 0:-2])
    hy[0:-2, *] = hy[0:-2, *] + gpuMult(0.5, ez[1:*, *] - ez[0:-2, *])
    ez[1:-2, 1:-2] = ez[1:-2, 1:-2] + gpuMult(0.5, (hy[1:-2, 1:-2] - hy[0:-3, 1:-2]) - (hx[1:-2, 1:-2] - hx[1:-2, 0:-3]))
  endfor
  return, gpuGetArr(ez)
end

pro demo_fdtd, n
  if n_elements(n) eq 0 then n = 1024
  compare, 'fdtd', 'fdtd_plain', 'fdtd_gpu', shift(exp(-dist(n)^2 / 20), n / 2, n / 3), 100, /image
end
