/** Fourier and cosine transforms of any length, with gradients. */
export { type DctOptions, dct, idct } from "./cosine.js";
export { fftfreq, fftshift, ifftshift, rfftfreq } from "./frequencies.js";
export type { FftOptions } from "./primitive.js";
export type { FftnOptions } from "./transforms.js";
export {
  fft,
  fft2,
  fftn,
  hfft,
  ifft,
  ifft2,
  ifftn,
  ihfft,
  irfft,
  irfft2,
  irfftn,
  rfft,
  rfft2,
  rfftn,
} from "./transforms.js";
