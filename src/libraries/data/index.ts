/** Batches, splits and a progress bar. */
export { batches, trainTestSplit } from "./batches.js";
export { progress } from "./progress.js";
