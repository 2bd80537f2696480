// Elementwise writes to tensors that exist.
import { misuse } from "../core/errors.js";
import { sameView, type View } from "../core/view.js";
import { commonDevice, perform } from "../dispatch/devices.js";
import type { Tensor } from "../dispatch/tensor.js";
import { copying, type Mapping } from "../formulas/mapping.js";
import { copy, mapPrimitive } from "./map.js";

/** Throws for a view in which a write would change several entries. */
export function checkWritable({ shape, steps }: View): void {
  if (!steps.some((step, axis) => step === 0 && shape[axis] > 1)) return;
  throw misuse("set")`entries of a broadcast view share their memory, so it cannot be written. Use clone() first.`;
}

/**
 * Computes a formula into tensors that exist, unrecorded. None may be under a transform. The inputs broadcast to the
 * targets' shape, and are all read before anything is written.
 */
export function mapInto(params: Mapping, inputs: readonly Tensor[], targets: readonly Tensor[]): void {
  for (const target of targets) checkWritable(target);
  const overlaps = (x: View): boolean => targets.some((target) => target.storage === x.storage && !sameView(x, target));
  const safe = inputs.map((x) => (overlaps(x) ? copy(x) : x));
  commonDevice({ primitive: mapPrimitive, params, inputs: [...targets, ...safe] });
  perform({ primitive: mapPrimitive, params, inputs: safe, outputs: targets }, true);
}

/** Overwrites a tensor with another's values, broadcast and converted. */
export function copyInto(source: Tensor, target: Tensor): void {
  mapInto(copying(source.dtype, target.dtype), [source], [target]);
}
