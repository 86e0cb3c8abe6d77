; The spectral angle mapper: for each pixel of a cube, the nearest of some reference spectra.
function sam_plain, cube, references
  n = (size(cube))[2]
  pixels = reform(cube, (size(cube))[1], long(n) * n)
  lengths = sqrt(total(references^2, 1)) # sqrt(total(pixels^2, 1))
  angles = acos(matrix_multiply(references, pixels, /atranspose) / lengths)
  return, reform(min(angles, dimension=1), n, n)
end

function sam_gpu, cube, references
  n = (size(cube))[2]
  pixels = gpuPutArr(cube)
  gpuReform, pixels, (size(cube))[1], long(n) * n
  lengths = gpuMatrix_Multiply(sqrt(total(references^2, 1)), gpuSqrt(gpuTotal(gpuMult(pixels, pixels), 1)))
  angles = gpuAcos(gpuDiv(gpuMatrix_Multiply(references, pixels, /atranspose), lengths))
  return, reform(gpuGetArr(gpuMin(angles, dimension=1)), n, n)
end

pro demo_sam, n
  if n_elements(n) eq 0 then n = 512
  compare, 'sam', 'sam_plain', 'sam_gpu', randomu(1, 64, n, n), randomu(2, 64, 16), /image
end
