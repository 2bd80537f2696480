/** Fourier transforms of any length, with gradients. */
export { fftfreq, fftshift, ifftshift } from "./frequencies.js";
export type { FftnOptions, FftOptions } from "./transforms.js";
export { fft, fft2, fftn, ifft, ifft2, ifftn, irfft, rfft } from "./transforms.js";
