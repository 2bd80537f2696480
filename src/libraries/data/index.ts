/** Batches, splits and a progress bar. */

export type { BatchOptions } from "./batches.js";
export { batches, trainTestSplit } from "./batches.js";
export type { ProgressOptions } from "./progress.js";
export { progress } from "./progress.js";
