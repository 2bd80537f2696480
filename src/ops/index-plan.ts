// Reads a NumPy index: into a view, and the indices that then pick from it.
import { misuse } from "../core/errors.js";
import { broadcastShapes, checkSize, sameShape } from "../core/shape.js";
import { wholeAxis } from "../core/slicing.js";
import { Tensor, type TensorLike } from "../dispatch/tensor.js";
import { untraced } from "../dispatch/tracing.js";
import type { Selection } from "../kernels/selection.js";
import { asIndices, rawIndices } from "./operands.js";
import { parseSlice } from "./slice-text.js";
import { nonzero } from "./take.js";
import { dataOf } from "./values.js";

/** One part of an index: a number, a slice such as `"1:-1:2"`, `"..."`, `null` for a new axis, indices, or bools. */
export type Index = TensorLike | string | null;

/** What an index selects. */
export interface IndexPlan {
  readonly selection: Selection;
  /** The checked indices, for each axis that an array picks from. */
  readonly picks: readonly Tensor[];
}

const isBasic = (part: unknown): part is number | string | null =>
  part === null || typeof part === "number" || typeof part === "string";

/** The indices that one array gives, for one axis or, if it holds bools, for as many as it has. */
function picksOf(op: string, given: TensorLike, raw: Tensor, x: Tensor, axis: number): Tensor[] {
  const check = (indices: TensorLike, i: number): Tensor =>
    asIndices(indices, { op, length: x.shape[axis + i], wraps: true }, x.device);
  if (raw.dtype !== "bool") return [check(given, 0)];
  if (raw.ndim === 0 || !sameShape(raw.shape, x.shape.slice(axis, axis + raw.ndim))) {
    throw misuse(op)`a boolean index of shape ${raw.shape} does not match ${x} from axis ${axis} on`;
  }
  if (given instanceof Tensor) return nonzero(raw);
  return untraced(() => nonzero(raw).map((indices) => dataOf(op, indices))).map(check);
}

/** Checks an index against a tensor. */
export function planIndex(op: string, x: Tensor, index: readonly Index[]): IndexPlan {
  const parts = index.map((part) =>
    isBasic(part) ? part : typeof part === "bigint" ? Number(part) : rawIndices(op, part),
  );
  const axesOf = (part: (typeof parts)[number]): number =>
    part === null || part === "..." ? 0 : part instanceof Tensor && part.dtype === "bool" ? part.ndim : 1;
  const spare = parts.reduce<number>((left, part) => left - axesOf(part), x.ndim);
  if (spare < 0) throw misuse(op)`the index ${index} has too many parts for ${x}`;
  if (parts.indexOf("...") !== parts.lastIndexOf("...")) throw misuse(op)`an index may have only one "..."`;

  const stretches = x.shape.map(wholeAxis);
  const shape: number[] = [];
  const axes: number[] = [];
  const picks: Tensor[] = [];
  // Beside an array, a number counts as one too in deciding where the picked axes go.
  const advanced: { part: number; place: number }[] = [];
  let axis = 0;
  for (const [i, part] of parts.entries()) {
    const length = x.shape[axis];
    if (part === null) shape.push(1);
    else if (part === "...") {
      shape.push(...x.shape.slice(axis, axis + spare));
      axis += spare;
    } else if (typeof part === "string") {
      stretches[axis] = parseSlice(op, part, length);
      shape.push(stretches[axis++].length);
    } else if (typeof part === "number") {
      if (!Number.isInteger(part)) throw misuse(op)`an index must be a whole number, got ${part}`;
      if (part < -length || part >= length) throw misuse(op)`index ${part} is out of range for axis ${axis} of ${x}`;
      advanced.push({ part: i, place: shape.length });
      stretches[axis++] = { start: part < 0 ? part + length : part, step: 1, length: 1 };
    } else {
      advanced.push({ part: i, place: shape.length });
      for (const indices of picksOf(op, index[i] as TensorLike, part, x, axis)) {
        axes.push(shape.push(x.shape[axis++]) - 1);
        picks.push(indices);
      }
    }
  }
  shape.push(...x.shape.slice(axis));
  checkSize(op, shape);
  broadcastShapes(op, picks);
  const areTogether = advanced.every(({ part }, i) => part === advanced[0].part + i);
  return { selection: { stretches, shape, axes, place: areTogether ? (advanced[0]?.place ?? 0) : 0 }, picks };
}
