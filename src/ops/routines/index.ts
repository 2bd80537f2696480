// NumPy's routines that are functions only. No method refers to them, so that bundlers drop those that are not used.
export * from "./calculus.js";
export * from "./convolve.js";
export * from "./covariance.js";
export * from "./dtypes.js";
export * from "./histograms.js";
export * from "./indices.js";
export * from "./interp.js";
export { nanmax, nanmean, nanmin, nanstd, nansum, nanvar } from "./nan-reductions.js";
export * from "./polynomials.js";
export * from "./products.js";
export * from "./quantiles.js";
export * from "./sets.js";
export * from "./spacing.js";
export * from "./stacking.js";
export * from "./summaries.js";
