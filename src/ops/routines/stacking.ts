// Joining, splitting, turning and broadcasting, in NumPy's other spellings.
import { strict } from "../../core/calls.js";
import { checkInteger } from "../../core/checks.js";
import { misuse } from "../../core/errors.js";
import {
  checkAxes,
  checkAxis,
  checkShape,
  checkSize,
  broadcastShapes as commonShape,
  range,
  type Shape,
} from "../../core/shape.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { cut } from "../../primitives/partition.js";
import { slide } from "../../primitives/sliding.js";
import { checkList, concatenate, stack } from "../joining.js";
import { masked, reshapeMasked } from "../masks.js";
import { asTensor, deviceAmong, promoted } from "../operands.js";
import { broadcastTo, flip, swapaxes, viewOf } from "../shape.js";

type Joining = (list: readonly TensorLike[]) => Tensor;

/** An op that joins along an axis, once it has given each vector that axis. */
function joining(op: string, axis: 0 | 1): Joining {
  return strict(op, (list) => {
    const parts = promoted(op, checkList(op, list));
    if (parts.every((x) => x.ndim === 1)) return stack(parts, axis);
    return concatenate(
      parts.map((x) => (x.ndim < 2 ? reshapeMasked(x, [x.size].toSpliced(axis, 0, 1)) : x)),
      axis,
    );
  });
}

/** Joins tensors along their first axis. A vector counts as a row. */
export const vstack: Joining = /* @__PURE__ */ joining("vstack", 0);
/** Joins tensors along their second axis. A vector counts as a column. */
export const columnStack: Joining = /* @__PURE__ */ joining("columnStack", 1);
/** Joins vectors end to end, and other tensors along their second axis. */
export const hstack: Joining = /* @__PURE__ */ strict("hstack", (list) => {
  const parts = promoted("hstack", checkList("hstack", list)).map((x) => (x.ndim === 0 ? reshapeMasked(x, [1]) : x));
  return concatenate(parts, parts[0].ndim > 1 ? 1 : 0);
});

/** A view of each entry along an axis, by default the first: the reverse of `stack`. */
export const unstack = /* @__PURE__ */ strict("unstack", (x: TensorLike, axis?: number): Tensor[] => {
  const source = asTensor("unstack", x);
  const along = checkAxis("unstack", axis === undefined ? 0 : axis, source);
  const lengths = Array<number>(source.shape[along]).fill(1);
  if (lengths.length === 0) return [];
  const masks = source.invalid && cut(source.invalid, along, lengths);
  const shape = source.shape.toSpliced(along, 1);
  return cut(source, along, lengths).map((part, i) => reshapeMasked(masked(part, masks?.[i] ?? null), shape));
});

/** The shape that some shapes broadcast to. */
export function broadcastShapes(...shapes: readonly (Shape | number)[]): number[] {
  const operands = shapes.map((shape) => ({ shape: checkShape("broadcastShapes", shape) }));
  return [...commonShape("broadcastShapes", operands)];
}

/** Views of some tensors with the shape that they broadcast to. */
export function broadcastArrays<const List extends readonly TensorLike[]>(
  ...list: List
): { -readonly [K in keyof List]: Tensor } {
  const tensors = list.map((x) => asTensor("broadcastArrays", x, deviceAmong(list)));
  const shape = commonShape("broadcastArrays", tensors);
  return tensors.map((x) => broadcastTo(x, shape)) as { -readonly [K in keyof List]: Tensor };
}

/**
 * A view of each window of a size along an axis, or of some sizes along several. Without an axis, there is a size for
 * each. The windows' axes come last. Windows overlap in memory, so copy before writing.
 * @example pb.slidingWindowView(x, 7, 0).mean(-1) // A moving average.
 */
export const slidingWindowView = /* @__PURE__ */ strict(
  "slidingWindowView",
  (x: TensorLike, size: number | readonly number[], axis?: number | readonly number[] | null): Tensor => {
    const op = "slidingWindowView";
    const source = asTensor(op, x);
    const sizes = [size].flat().map((length) => checkInteger(op, "a size", length, 1));
    const axes = [axis ?? range(source.ndim)].flat().map((along) => checkAxis(op, along, source));
    if (axes.length !== sizes.length) throw misuse(op)`sizes ${sizes} do not match axes ${axes} of ${source}`;
    const addAxis = (y: Tensor, along: number, i: number): Tensor => {
      if (sizes[i] > y.shape[along])
        throw misuse(op)`a window of ${sizes[i]} does not fit along axis ${along} of ${source}`;
      checkSize(op, [...y.shape.with(along, y.shape[along] - sizes[i] + 1), sizes[i]]);
      return slide(y, { axis: along, size: sizes[i] });
    };
    return viewOf(source, (y) => axes.reduce(addAxis, y));
  },
);

/** A view turned by `k` (1) quarter turns, from the first of two axes toward the second; by default 0 and 1. */
export const rot90 = /* @__PURE__ */ strict(
  "rot90",
  (x: TensorLike, k?: number, axes?: readonly [number, number]): Tensor => {
    const source = asTensor("rot90", x);
    const plane = checkAxes("rot90", axes ?? [0, 1], source);
    if (plane.length !== 2) throw misuse("rot90")`expected two axes, got ${axes}`;
    const turns = ((checkInteger("rot90", "k", k ?? 1) % 4) + 4) % 4;
    const flipped = flip(source, [[], [plane[1]], plane, [plane[0]]][turns]);
    return turns % 2 ? swapaxes(flipped, plane[0], plane[1]) : flipped;
  },
);
