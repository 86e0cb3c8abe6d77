; Twists an image about its centre. Outer products stand in for broadcasting.
function swirl_plain, image, strength
  n = (size(image))[1]
  x = (findgen(n) - n / 2) # replicate(1., n)
  y = transpose(x)
  angle = strength * exp(-4. / n * sqrt(x * x + y * y))
  return, interpolate(image, x * cos(angle) - y * sin(angle) + n / 2, x * sin(angle) + y * cos(angle) + n / 2)
end

function swirl_gpu, image, strength
  n = (size(image))[1]
  x = gpuMatrix_Multiply(findgen(n) - n / 2, replicate(1., n))
  y = gpuMatrix_Multiply(replicate(1., n), findgen(n) - n / 2)
  angle = gpuExp(strength, -4. / n, gpuSqrt(gpuMult(x, x) + gpuMult(y, y)), 0, 0)
  c = gpuCos(angle)
  s = gpuSin(angle)
  return, gpuGetArr(gpuInterpolate(image, gpuMult(x, c) - gpuMult(y, s) + n / 2, gpuMult(x, s) + gpuMult(y, c) + n / 2))
end

pro demo_swirl, n
  if n_elements(n) eq 0 then n = 2048
  wave = sin(findgen(n) * 8 * !pi / n)
  compare, 'swirl', 'swirl_plain', 'swirl_gpu', 2 + wave # wave, 2., /image
end
