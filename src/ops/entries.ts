// Shortcuts for the small reads and writes that programs make in loops of their own. Each gives up on anything unusual,
// and leaves that, errors too, to the general path.
import { context } from "../context.js";
import { isLaneType, type NumberArray } from "../core/dtype.js";
import { firstMisfit, isInteger } from "../core/limits.js";
import { type Shape, sameShape, sizeOf } from "../core/shape.js";
import { allocateArray } from "../core/storage.js";
import { isContiguous } from "../core/view.js";
import { fromArray } from "../dispatch/devices.js";
import { isRecorded } from "../dispatch/no-grad.js";
import { Tensor } from "../dispatch/tensor.js";
import { parseSlice } from "./slice-text.js";

const NO_AXES: Shape = /* @__PURE__ */ Object.freeze([]);
/** Beyond these many elements, kernels repay the general path. */
const MOST_WRITTEN = 32_768;
const MOST_PICKED = 1024;

/** Whether no transform, mask or trace has to see what is done with a tensor. */
const isBare = (x: Tensor): boolean => x.invalid === null && !context.tracer && !context.observer && !isRecorded(x);

/** Whether, besides, its array holds its values as numbers. */
const holdsNumbers = (x: Tensor): boolean =>
  isBare(x) && x.storage.isReadable && (isLaneType(x.dtype) || (isInteger(x.dtype) && x.dtype !== "int64"));

/** What `get` gives for numbers and slices, or `null`. */
export function viewAt(op: string, x: Tensor, index: readonly unknown[]): Tensor | null {
  if (!isBare(x) || index.length > x.steps.length) return null;
  const shape: number[] = [];
  const steps: number[] = [];
  let { offset } = x;
  for (let axis = 0; axis < x.steps.length; axis++) {
    const part = axis < index.length ? index[axis] : ":";
    const length = x.shape[axis];
    if (typeof part === "number" && (part | 0) === part && part >= -length && part < length) {
      offset += (part < 0 ? part + length : part) * x.steps[axis];
      continue;
    }
    const stretch = typeof part === "string" && part !== "..." ? parseSlice(op, part, length) : null;
    if (!stretch?.length) return null;
    offset += stretch.start * x.steps[axis];
    shape.push(stretch.length);
    steps.push((stretch.length > 1 ? stretch.step : 1) * x.steps[axis]);
  }
  return new Tensor(x.storage, shape.length > 0 ? shape : NO_AXES, steps, offset, x.dtype);
}

/** What `get` gives for a vector and a few int32 indices from 0 up, or `null`. */
export function entriesAt(x: Tensor, picks: unknown): Tensor | null {
  if (!(picks instanceof Tensor) || picks.dtype !== "int32" || x.steps.length !== 1) return null;
  if (picks.size > MOST_PICKED || !holdsNumbers(x) || !holdsNumbers(picks) || !isContiguous(picks)) return null;
  const [from, indices] = [x.storage.array as NumberArray, picks.storage.array as Int32Array];
  const entries = allocateArray(x.dtype, picks.size) as NumberArray;
  for (let i = 0, length = x.size, step = x.steps[0]; i < entries.length; i++) {
    const index = indices[picks.offset + i];
    if (index < 0 || index >= length) return null;
    entries[i] = from[x.offset + index * step];
  }
  return fromArray(entries, x.dtype, picks.shape);
}

/** What `item` gives for a tensor of one element, or `null`. */
export const numberIn = (x: Tensor): number | null =>
  holdsNumbers(x) ? (x.storage.array as NumberArray)[x.offset] : null;

/** Does what `set` does, where numbers and slices select one run of elements, or returns false. */
export function writeRun(x: Tensor, value: unknown, index: readonly unknown[]): boolean {
  const target = holdsNumbers(x) && viewAt("set", x, index);
  const size = target && isContiguous(target) ? sizeOf(target.shape) : Infinity;
  if (!target || size > MOST_WRITTEN) return false;
  const { dtype, storage, offset } = target;
  const array = storage.array as NumberArray;
  if (typeof value === "number") {
    if (isInteger(dtype) && firstMisfit([value], dtype) !== undefined) return false;
    if (size === 1) array[offset] = value;
    else array.fill(value, offset, offset + size);
  } else {
    const fits = value instanceof Tensor && value.dtype === dtype && sameShape(value.shape, target.shape);
    if (!fits || !holdsNumbers(value) || !isContiguous(value)) return false;
    const source = value.storage.array as NumberArray;
    array.set(size === source.length ? source : source.subarray(value.offset, value.offset + size), offset);
  }
  storage.version++;
  return true;
}
