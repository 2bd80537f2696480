// Shortcuts for the small reads and writes that programs make in loops of their own. Each gives up on anything unusual,
// and leaves that, errors too, to the general path.
import { context } from "../context.js";
import { isComplex, isHalf, isLaneType, type NumberArray } from "../core/dtype.js";
import { firstMisfit, isInteger } from "../core/limits.js";
import { type Shape, sameShape, sizeOf } from "../core/shape.js";
import { allocateArray } from "../core/storage.js";
import { isContiguous, relayout, type View } from "../core/view.js";
import { fromArray } from "../dispatch/devices.js";
import { isRecorded } from "../dispatch/no-grad.js";
import { Tensor } from "../dispatch/tensor.js";
import { LEAST_BULK } from "../kernels/plain/indexing.js";
import { parseSlice } from "./slice-text.js";

const NO_AXES: Shape = /* @__PURE__ */ Object.freeze([]);
/** Beyond these many elements, kernels repay the general path. */
const MOST_WRITTEN = 32_768;
const MOST_PICKED = 2048;

/** Whether no transform, mask or trace has to see what is done with a tensor. */
const isBare = (x: Tensor): boolean => x.invalid === null && !context.tracer && !context.observer && !isRecorded(x);

/** Whether, besides, its array has one entry for each element. */
const holdsEntries = (x: Tensor): boolean => isBare(x) && x.storage.isReadable && !isComplex(x.dtype);

/** Whether those entries are its values as numbers. */
const holdsNumbers = (x: Tensor): boolean =>
  holdsEntries(x) && (isLaneType(x.dtype) || (isInteger(x.dtype) && x.dtype !== "int64"));

const isPlace = (index: unknown, length: number): index is number =>
  typeof index === "number" && (index | 0) === index && index >= -length && index < length;

/** What `get` gives for numbers and slices, or `null`. */
export function viewAt(op: string, x: Tensor, index: readonly unknown[]): Tensor | null {
  if (!isBare(x) || index.length > x.steps.length) return null;
  const shape: number[] = [];
  const steps: number[] = [];
  let { offset } = x;
  for (let axis = 0; axis < x.steps.length; axis++) {
    const part = axis < index.length ? index[axis] : ":";
    const length = x.shape[axis];
    if (isPlace(part, length)) {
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

/** Elements that lie in runs of one length. */
interface Runs {
  readonly shape: Shape;
  readonly starts: readonly number[];
  readonly length: number;
  readonly step: number;
}

/** The step between a view's elements in row-major order, or 0 if they are not evenly spaced. */
const runStepOf = (x: View): number => (x.steps.length === 1 ? x.steps[0] : Number(isContiguous(x)));

/** The indices that one part of an index lists for an axis of this length, if it is an array or a short vector. */
function fewPicksOf(part: unknown, length: number): ArrayLike<unknown> | null {
  if (Array.isArray(part)) return part;
  if (!(part instanceof Tensor) || part.ndim !== 1 || part.size > MOST_PICKED || !holdsEntries(part)) return null;
  const { dtype, size, offset } = part;
  const isMask = dtype === "bool" && size === length;
  if (!isMask && !isInteger(dtype)) return null;
  const [array, step, picks] = [part.storage.array, part.steps[0], [] as number[]];
  for (let i = 0; i < size; i++) {
    const entry = Number(array[offset + i * step]);
    if (!isMask || entry) picks.push(isMask ? i : entry);
  }
  return picks;
}

/** The runs that short lists of indices pick, one list for each of the first axes. */
function runsAt(x: Tensor, index: readonly unknown[]): Runs | null {
  const first = fewPicksOf(index[0], x.shape[0]);
  if (!first || index.length > x.steps.length || x.steps.includes(0)) return null;
  const shape = [first.length];
  for (let axis = index.length; axis < x.steps.length; axis++) shape.push(x.shape[axis]);
  const step = shape.length === 1 ? 1 : runStepOf(relayout(x, shape.slice(1), x.steps.slice(index.length)));
  const size = sizeOf(shape);
  if (size === 0 || size > MOST_PICKED || step === 0) return null;
  const starts = Array<number>(first.length).fill(x.offset);
  for (let axis = 0; axis < index.length; axis++) {
    const length = x.shape[axis];
    const picks = axis === 0 ? first : fewPicksOf(index[axis], length);
    if (picks?.length !== starts.length) return null;
    for (let i = 0; i < starts.length; i++) {
      const pick = picks[i];
      if (!isPlace(pick, length)) return null;
      starts[i] += (pick < 0 ? pick + length : pick) * x.steps[axis];
    }
  }
  return { shape, starts, length: size / starts.length, step };
}

/** What `get` gives for short lists of indices, or `null`. */
export function entriesAt(x: Tensor, index: readonly unknown[]): Tensor | null {
  const runs = holdsEntries(x) && runsAt(x, index);
  if (!runs) return null;
  const { shape, starts, length, step } = runs;
  const from = x.storage.array as NumberArray;
  const entries = allocateArray(x.dtype, starts.length * length) as NumberArray;
  for (let run = 0, next = 0; run < starts.length; run++) {
    for (let i = 0; i < length; i++) entries[next++] = from[starts[run] + i * step];
  }
  return fromArray(entries, x.dtype, shape);
}

/** What `item` gives for a tensor of one element, or `null`. */
export function numberIn(x: Tensor): number | null {
  if (!holdsEntries(x) || isHalf(x.dtype)) return null;
  const number = Number(x.storage.array[x.offset]);
  return x.dtype !== "int64" || Number.isSafeInteger(number) ? number : null;
}

function runAt(x: Tensor, index: readonly unknown[]): Runs | null {
  const target = viewAt("set", x, index);
  const [length, step] = target ? [target.size, runStepOf(target)] : [0, 0];
  if (!target || step === 0 || length > (step === 1 ? MOST_WRITTEN : MOST_PICKED)) return null;
  return { shape: target.shape, starts: [target.offset], length, step };
}

/** Does what `set` does, for one run of elements or short lists of indices, or returns false. */
export function writeEntries(x: Tensor, value: unknown, index: readonly unknown[]): boolean {
  const runs = holdsNumbers(x) && (typeof index[0] === "object" ? runsAt(x, index) : runAt(x, index));
  if (!runs) return false;
  const { shape, starts, length, step } = runs;
  const { dtype, storage } = x;
  storage.beforeWrite();
  const array = storage.array as NumberArray;
  const isBulk = step === 1 && length >= LEAST_BULK;
  if (typeof value === "number") {
    if (isInteger(dtype) && firstMisfit([value], dtype) !== undefined) return false;
    for (const start of starts) {
      if (isBulk) array.fill(value, start, start + length);
      else for (let i = 0; i < length; i++) array[start + i * step] = value;
    }
  } else {
    const fits = value instanceof Tensor && value.dtype === dtype && sameShape(value.shape, shape);
    if (!fits || !holdsNumbers(value) || !isContiguous(value) || value.storage === storage) return false;
    const source = value.storage.array as NumberArray;
    for (let run = 0, next = value.offset; run < starts.length; run++, next += length) {
      if (isBulk) array.set(length === source.length ? source : source.subarray(next, next + length), starts[run]);
      else for (let i = 0; i < length; i++) array[starts[run] + i * step] = source[next + i];
    }
  }
  storage.version++;
  return true;
}
