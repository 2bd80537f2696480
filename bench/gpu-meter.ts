// Measures what a step on a GPU costs its host.
import { globals } from "webgpu";
import type { Costs, Run } from "./serve.js";

let [dispatches, latestDispatch] = [0, 0];
const { prototype } = (globals as { GPUComputePassEncoder: typeof GPUComputePassEncoder }).GPUComputePassEncoder;
const { dispatchWorkgroups } = prototype;
prototype.dispatchWorkgroups = function (...groups) {
  dispatches++;
  dispatchWorkgroups.apply(this, groups);
  latestDispatch = performance.now();
};

/** A run that calls `step`, which gives a promise of its result. */
export function metered(step: () => Promise<unknown>): Run {
  let runs: Costs[] = [];
  const run = async (): Promise<void> => {
    const [before, start] = [dispatches, performance.now()];
    const pending = step();
    const returned = performance.now();
    // A library may queue its work only after it has returned.
    await pending;
    runs.push({ dispatches: dispatches - before, host: Math.max(returned, latestDispatch) - start });
  };
  const costs = (): Costs => {
    const median = runs.sort((a, b) => a.host - b.host)[runs.length >> 1];
    runs = [];
    return median;
  };
  return Object.assign(run, { costs });
}
