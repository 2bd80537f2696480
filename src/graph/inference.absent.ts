/** Stands in for `inference.native.ts` in the build for browsers. */
export const inferenceFor = (): null => null;
