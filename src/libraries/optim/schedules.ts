// Learning rates as functions of the step, which counts from 0.
import { checkInteger, checkNumber, checkOptions } from "../../core/checks.js";

/** The learning rate at a step. Assign it to an optimizer's `lr`. */
export type Schedule = (step: number) => number;

/**
 * Rises in a line to `lr` over `warmup` steps, then falls along half a cosine to `minLr` at `steps`, and stays there.
 * @example optimizer.lr = optim.cosineSchedule(1e-3, 2000, { warmup: 100, minLr: 1e-4 })(step);
 */
export function cosineSchedule(lr: number, steps: number, options?: { warmup?: number; minLr?: number }): Schedule {
  const { warmup = 0, minLr = 0 } = checkOptions("cosineSchedule", options, ["warmup", "minLr"]);
  checkNumber("cosineSchedule", "lr", lr, checkNumber("cosineSchedule", "minLr", minLr, 0));
  checkInteger("cosineSchedule", "steps", steps, checkInteger("cosineSchedule", "warmup", warmup, 0) + 1);
  return (step) => {
    if (step < warmup) return (lr * (step + 1)) / warmup;
    return minLr + ((lr - minLr) * (1 + Math.cos(Math.PI * Math.min((step - warmup) / (steps - warmup), 1)))) / 2;
  };
}

/** Starts at `lr`, and is multiplied by `gamma` after every `stepSize` steps. */
export function stepSchedule(lr: number, stepSize: number, options?: { gamma?: number }): Schedule {
  const { gamma = 0.1 } = checkOptions("stepSchedule", options, ["gamma"]);
  checkNumber("stepSchedule", "lr", lr, 0);
  checkNumber("stepSchedule", "gamma", gamma, 0);
  checkInteger("stepSchedule", "stepSize", stepSize, 1);
  return (step) => lr * gamma ** Math.floor(step / stepSize);
}
