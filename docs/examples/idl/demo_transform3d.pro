; Turns a cloud of points a little at a time, and adds up their perspective projections.
function transform_plain, points, rotation
  x = points[*, 0] & y = points[*, 1] & z = points[*, 2]
  trace = 0 * x
  for step = 1, 20 do begin
    u = rotation[0] * x + rotation[1] * y
    y = rotation[0] * y - rotation[1] * x
    x = rotation[0] * u + rotation[1] * z
    z = rotation[0] * z - rotation[1] * u
    trace += sqrt(x * x + y * y) / (z + 3)
  endfor
  return, trace
end

function transform_gpu, points_host, rotation
  points = gpuPutArr(points_host)
  x = points[*, 0] & y = points[*, 1] & z = points[*, 2]
  trace = gpuMult(x, 0)
  for step = 1, 20 do begin
    gpuAdd, rotation[0], x, rotation[1], y, 0, u
    gpuSub, rotation[0], y, rotation[1], x, 0, y
    gpuAdd, rotation[0], u, rotation[1], z, 0, x
    gpuSub, rotation[0], z, rotation[1], u, 0, z
    trace += gpuDiv(gpuSqrt(gpuMult(x, x) + gpuMult(y, y)), z + 3)
  endfor
  return, gpuGetArr(trace)
end

pro demo_transform3d, n
  if n_elements(n) eq 0 then n = 1024
  compare, 'transform3d', 'transform_plain', 'transform_gpu', randomu(1, long(n) * n, 3), [cos(0.1), sin(0.1)]
end
