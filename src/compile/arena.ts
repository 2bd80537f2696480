// Gives each intermediate value a place in one buffer, which those that are never alive together share.
import { DTYPES } from "../core/dtype.js";
import type { Storage } from "../core/storage.js";
import type { View } from "../core/view.js";
import type { Program, Step } from "../engines/engine.js";
import { wholeLines } from "../engines/locals.js";

/** The storages that a step touches. */
function storagesOfStep(step: Step): Storage[] {
  const views =
    "kernel" in step
      ? step.args.filter((arg): arg is View => typeof arg !== "number")
      : [...step.reads, ...step.writes];
  return views.map(({ storage }) => storage);
}

/** Places each storage that `isTemporary` in the first gap that holds it. */
export function planArena(steps: readonly Step[], isTemporary: (storage: Storage) => boolean): Program {
  const used = steps.map((step) => storagesOfStep(step).filter(isTemporary));
  const lastUse = new Map(used.flatMap((storages, at) => storages.map((storage) => [storage, at] as const)));
  const arena = new Map<Storage, number>();
  let alive: { start: number; end: number; until: number }[] = [];
  let arenaBytes = 0;
  for (const [at, storages] of used.entries()) {
    alive = alive.filter(({ until }) => until >= at);
    for (const storage of storages) {
      if (arena.has(storage)) continue;
      const bytes = wholeLines(storage.size * DTYPES[storage.dtype].itemsize);
      let [start, next] = [0, 0];
      while (next < alive.length && alive[next].start - start < bytes) start = alive[next++].end;
      alive.splice(next, 0, { start, end: start + bytes, until: lastUse.get(storage) as number });
      arena.set(storage, start);
      arenaBytes = Math.max(arenaBytes, start + bytes);
    }
  }
  return { steps, arena, arenaBytes };
}
