// Shortcuts for the calls that programs make in loops of their own: reading and writing by whole numbers alone. Each
// gives up on anything unusual, and leaves that, errors too, to the general path.
import { context } from "../context.js";
import { isLaneType, type NumberArray } from "../core/dtype.js";
import { firstMisfit, isInteger } from "../core/limits.js";
import type { Shape } from "../core/shape.js";
import { Tensor } from "../dispatch/tensor.js";

const NO_AXES: Shape = /* @__PURE__ */ Object.freeze([]);

/** Whether no transform, mask or trace has to see what is done with a tensor. */
const isBare = (x: Tensor): boolean => x.box === null && x.invalid === null && context.tracer === null;

/** Where the entries at an index of the first axes start; −1 unless it is whole numbers that are in range. */
function offsetAt({ shape, steps, offset }: Tensor, index: readonly unknown[]): number {
  if (index.length > steps.length) return -1;
  let place = offset;
  for (let axis = 0; axis < index.length; axis++) {
    const part = index[axis];
    const length = shape[axis];
    if (typeof part !== "number" || (part | 0) !== part || part < -length || part >= length) return -1;
    place += (part < 0 ? part + length : part) * steps[axis];
  }
  return place;
}

/** What `get` gives, or `null`. */
export function viewAt(x: Tensor, index: readonly unknown[]): Tensor | null {
  const offset = isBare(x) && (x.variable === null || context.mutedUpTo >= 0) ? offsetAt(x, index) : -1;
  if (offset < 0) return null;
  if (index.length === x.steps.length) return new Tensor(x.storage, NO_AXES, NO_AXES, offset, x.dtype);
  const shape = [...x.shape].slice(index.length);
  return shape.includes(0) ? null : new Tensor(x.storage, shape, x.steps.slice(index.length), offset, x.dtype);
}

/** What `item` gives for a tensor of one element, or `null`. */
export function numberIn(x: Tensor): number | null {
  const { storage, dtype } = x;
  const isPlain = isLaneType(dtype) || (isInteger(dtype) && dtype !== "int64");
  return isPlain && isBare(x) && storage.isReadable ? (storage.array as NumberArray)[x.offset] : null;
}

/** Does what `set` does to a tensor without a history, or returns false. */
export function writeNumber(x: Tensor, value: number, index: readonly unknown[]): boolean {
  const { storage, dtype } = x;
  const fits =
    isLaneType(dtype) || (isInteger(dtype) && dtype !== "int64" && firstMisfit([value], dtype) === undefined);
  const offset = fits && index.length === x.steps.length && isBare(x) && storage.isReadable ? offsetAt(x, index) : -1;
  if (offset < 0) return false;
  (storage.array as NumberArray)[offset] = value;
  storage.version++;
  return true;
}
