/** Optimizers, gradient clipping, learning-rate schedules and L-BFGS-B. */
export { clipGradNorm } from "./clip.js";
export type { AdamOptions, RMSpropOptions, SGDOptions } from "./methods.js";
export { Adam, AdamW, RMSprop, SGD } from "./methods.js";
export { type MinimizeOptions, type MinimizeResult, minimize } from "./minimize/minimize.js";
export { Optimizer, type ParamGroup } from "./optimizer.js";
export { cosineSchedule, type Schedule, stepSchedule } from "./schedules.js";
