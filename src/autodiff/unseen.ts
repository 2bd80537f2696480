// Results of the forward pass that the program never saw. Their memory is used again as soon as no node keeps them.
import type { Storage } from "../core/storage.js";
import { discard } from "../dispatch/devices.js";
import type { Tensor } from "../dispatch/tensor.js";
import { tracing } from "../dispatch/tracing.js";

const abandoned = new WeakSet<Storage>();

/** Declares that nothing refers to a storage but the nodes that keep it. */
export function abandon(storage: Storage): void {
  if (tracing.tracer) return;
  if (storage.keepers === 0) discard(storage);
  else abandoned.add(storage);
}

/** Notes that a node has let go of these values for good. A traced pass has yet to read them, when it is run. */
export function noteReleased(kept: readonly Tensor[]): void {
  if (tracing.tracer) return;
  for (const { storage } of kept) if (--storage.keepers === 0 && abandoned.has(storage)) discard(storage);
}
