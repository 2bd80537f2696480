// NumPy's routines that are functions only. No method refers to them, so that bundlers drop those that are not used.
export * from "./calculus.js";
export * from "./convolve.js";
export * from "./covariance.js";
export * from "./dtypes.js";
export * from "./histograms.js";
export * from "./indices.js";
export * from "./interp.js";
export * from "./isin.js";
export { nanmax, nanmean, nanmin, nanstd, nansum, nanvar } from "./nan-reductions.js";
export * from "./polyfit.js";
export * from "./polyval.js";
export * from "./products.js";
export * from "./quantiles.js";
export * from "./spacing.js";
export * from "./stacking.js";
export * from "./summaries.js";
export * from "./unique.js";
