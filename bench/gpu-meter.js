// What a step on a GPU costs its host: the dispatches that it queues, and the time until it has queued them.
import { globals } from "webgpu";

let dispatches = 0;
const { prototype } = globals.GPUComputePassEncoder;
const { dispatchWorkgroups } = prototype;
prototype.dispatchWorkgroups = function (...groups) {
  dispatches++;
  dispatchWorkgroups.apply(this, groups);
};

/** A run that calls `step`, which gives a promise of its result. `costs` tells of the runs since it was last called. */
export function metered(step) {
  let runs = [];
  const run = () => {
    const [before, start] = [dispatches, performance.now()];
    const pending = step();
    runs.push({ dispatches: dispatches - before, host: performance.now() - start });
    return pending;
  };
  const costs = () => {
    const median = runs.sort((a, b) => a.host - b.host)[runs.length >> 1];
    runs = [];
    return median;
  };
  return Object.assign(run, { costs });
}
