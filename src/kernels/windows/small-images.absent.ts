/** Stands in for `small-images.native.ts` in the build for browsers. */
export const convolveSmallImages = (): boolean => false;
