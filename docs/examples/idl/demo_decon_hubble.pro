; Sharpens a blurred field of stars by the method of Richardson and Lucy.
function decon_plain, image, psf
  transfer = fft(psf) * n_elements(psf)
  estimate = image
  for i = 1, 10 do begin
    blurred = float(fft(fft(estimate) * transfer, /inverse))
    estimate *= float(fft(fft(image / blurred) * conj(transfer), /inverse))
  endfor
  return, alog(estimate)
end

function decon_gpu, image_host, psf
  image = gpuPutArr(image_host)
  transfer = gpuMult(gpuFFT(psf), n_elements(psf))
  estimate = gpuCopy(image)
  for i = 1, 10 do begin
    blurred = gpuReal(gpuFFT(gpuMult(gpuFFT(estimate), transfer), /inverse), LHS=blurred)
    spectrum = gpuMult(gpuFFT(gpuDiv(image, blurred)), gpuConj(transfer), LHS=spectrum)
    gpuMult, estimate, gpuReal(gpuFFT(spectrum, /inverse)), estimate
  endfor
  return, gpuGetArr(gpuLog(estimate))
end

pro demo_decon_hubble, n
  if n_elements(n) eq 0 then n = 1024
  sky = replicate(10., n, n)
  sky[long(randomu(1, n) * n * n)] += 3000 * randomu(2, n)^4
  psf = exp(-dist(n)^2 / 8)
  psf /= total(psf)
  image = float(fft(fft(sky) * fft(psf), /inverse)) * n_elements(psf)
  compare, 'decon_hubble', 'decon_plain', 'decon_gpu', image, psf, /image
end
