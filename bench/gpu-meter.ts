// Measures what a step on a GPU costs its host.
import { globals } from "webgpu";
import type { Costs, Run } from "./serve.js";

let dispatches = 0;
const { prototype } = (globals as { GPUComputePassEncoder: typeof GPUComputePassEncoder }).GPUComputePassEncoder;
const { dispatchWorkgroups } = prototype;
prototype.dispatchWorkgroups = function (...groups) {
  dispatches++;
  dispatchWorkgroups.apply(this, groups);
};

/** A run that calls `step`, which gives a promise of its result. */
export function metered(step: () => Promise<unknown>): Run {
  let runs: Costs[] = [];
  const run = (): Promise<unknown> => {
    const [before, start] = [dispatches, performance.now()];
    const pending = step();
    runs.push({ dispatches: dispatches - before, host: performance.now() - start });
    return pending;
  };
  const costs = (): Costs => {
    const median = runs.sort((a, b) => a.host - b.host)[runs.length >> 1];
    runs = [];
    return median;
  };
  return Object.assign(run, { costs });
}
