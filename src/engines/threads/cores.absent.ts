/** Stands in for `cores.native.ts` in the build for browsers. A page cannot tell cores from hyper-threads. */
export const usableCores = (): number => globalThis.navigator?.hardwareConcurrency ?? 1;
