import { DTYPES, type DType, realOf } from "./dtype.js";
import { rowMajorSteps, type Shape, type Spec, sizeOf } from "./shape.js";
import { allocateArray, Storage } from "./storage.js";

/**
 * Elements laid out in a storage: all that kernels know of a tensor. Steps and offset count elements of `dtype`,
 * which is the storage's own, or its real dtype in a view of the parts of complex numbers.
 */
export interface View extends Spec {
  readonly storage: Storage;
  /** How far apart neighbours along each axis are. May be zero or negative. */
  readonly steps: readonly number[];
  readonly offset: number;
}

/** Another layout over the storage of `view`. */
export function relayout(view: View, shape: Shape, steps: readonly number[], offset = view.offset): View {
  return { storage: view.storage, dtype: view.dtype, shape, steps, offset };
}

/** A whole storage in row-major order. */
export function wholeView(storage: Storage, shape: Shape): View {
  return { storage, dtype: storage.dtype, shape, steps: rowMajorSteps(shape), offset: 0 };
}

/** New row-major CPU memory with undefined contents. */
export function allocateView(dtype: DType, shape: Shape): View {
  const size = sizeOf(shape);
  return wholeView(new Storage(dtype, size, allocateArray(dtype, size)), shape);
}

/** Whether the elements lie in row-major order without gaps. */
export function isContiguous({ shape, steps }: View): boolean {
  for (let axis = shape.length - 1, step = 1; axis >= 0; axis--) {
    const length = shape[axis];
    if (length !== 1 && steps[axis] !== step) return sizeOf(shape) === 0;
    step *= length;
  }
  return true;
}

/** Whether a view, broadcast to `size` elements, is one run of them or a single one. */
export function isFlat(view: View, size: number): boolean {
  const own = sizeOf(view.shape);
  return own === 1 || (own === size && isContiguous(view));
}

/** Whether the view is all of its storage, in row-major order. */
export function isWhole(view: View): boolean {
  return view.offset === 0 && sizeOf(view.shape) === view.storage.size && isContiguous(view);
}

/** Whether two views name the same elements in the same order. */
export function sameView(a: View, b: View): boolean {
  if (a.storage !== b.storage || a.offset !== b.offset || a.shape.length !== b.shape.length) return false;
  return a.shape.every((size, axis) => size === b.shape[axis] && (size === 1 || a.steps[axis] === b.steps[axis]));
}

/** The first element that the view touches, and the one after its last. Both are 0 for an empty view. */
export function extentOf({ shape, steps, offset }: View): [start: number, end: number] {
  let [start, last] = [offset, offset];
  for (let axis = 0; axis < shape.length; axis++) {
    if (shape[axis] === 0) return [0, 0];
    const reach = (shape[axis] - 1) * steps[axis];
    if (reach < 0) start += reach;
    else last += reach;
  }
  return [start, last + 1];
}

/** The steps of `view` when it is broadcast to `shape`. */
export function broadcastSteps(view: View, shape: Shape): number[] {
  const added = shape.length - view.shape.length;
  return shape.map((_, axis) => (axis < added || view.shape[axis - added] === 1 ? 0 : view.steps[axis - added]));
}

/** The same elements with their axes in another order. */
export function permuteView(view: View, order: readonly number[]): View {
  const pick = (values: readonly number[]): number[] => order.map((axis) => values[axis]);
  return relayout(view, pick(view.shape), pick(view.steps));
}

/** The `length` entries along an axis from `start` on. */
export function narrowView(view: View, axis: number, start: number, length: number): View {
  return relayout(view, view.shape.with(axis, length), view.steps, view.offset + start * view.steps[axis]);
}

/** The same elements in row-major order under another shape, or `null` if that needs a copy. */
export function reshapeView(view: View, shape: Shape): View | null {
  if (isContiguous(view)) return relayout(view, shape, rowMajorSteps(shape));
  const steps = shape.map(() => 1);
  // From the last axis on, each new axis takes its share of a run of old axes that are evenly spaced.
  let [old, left, step] = [view.shape.length - 1, 1, 1];
  for (let axis = shape.length - 1; axis >= 0; axis--) {
    for (; left % shape[axis] !== 0; old--) {
      if (view.shape[old] === 1) continue;
      if (left === 1) step = view.steps[old];
      else if (view.steps[old] !== step * left) return null;
      left *= view.shape[old];
    }
    steps[axis] = step;
    step *= shape[axis];
    left /= shape[axis];
  }
  return relayout(view, shape, steps);
}

/** The real (0) or imaginary (1) parts of a complex view. A real view is its own part 0. */
export function partView(view: View, part: number): View {
  if (DTYPES[view.dtype].width === 1) return view;
  const steps = view.steps.map((step) => 2 * step);
  return { storage: view.storage, dtype: realOf(view.dtype), shape: view.shape, steps, offset: 2 * view.offset + part };
}

/** Axes that several operands walk together: the sizes, and each operand's steps. */
export interface Walk {
  readonly shape: number[];
  readonly steps: number[][];
}

/** The same walk in as few axes as possible, and at least one: drops axes of size 1 and joins evenly spaced ones. */
export function coalesce(shape: Shape, steps: readonly (readonly number[])[]): Walk {
  const walk: Walk = { shape: [], steps: steps.map(() => []) };
  for (let axis = 0; axis < shape.length; axis++) {
    if (shape[axis] === 1) continue;
    const last = walk.shape.length - 1;
    const joins = last >= 0 && steps.every((own, i) => walk.steps[i][last] === own[axis] * shape[axis]);
    const target = joins ? last : last + 1;
    walk.shape[target] = joins ? walk.shape[last] * shape[axis] : shape[axis];
    for (let i = 0; i < steps.length; i++) walk.steps[i][target] = steps[i][axis];
  }
  return walk.shape.length > 0 ? walk : { shape: [1], steps: steps.map(() => [1]) };
}

/** Calls `visit` for each index of `shape` in row-major order, with every operand's position. The list is reused. */
export function forEachPosition(
  shape: Shape,
  steps: readonly (readonly number[])[],
  offsets: readonly number[],
  visit: (positions: readonly number[]) => void,
): void {
  const positions = offsets.slice();
  const index = shape.map(() => 0);
  for (let left = sizeOf(shape); left > 0; left--) {
    visit(positions);
    for (let axis = shape.length - 1; axis >= 0; axis--) {
      const wraps = ++index[axis] === shape[axis];
      const moves = wraps ? 1 - shape[axis] : 1;
      for (let i = 0; i < positions.length; i++) positions[i] += moves * steps[i][axis];
      if (!wraps) break;
      index[axis] = 0;
    }
  }
}

/** The view with its last two axes exchanged. */
export function transposeView(view: View): View {
  const swap = (values: readonly number[]): number[] => [...values.slice(0, -2), ...values.slice(-2).reverse()];
  return relayout(view, swap(view.shape), swap(view.steps));
}

/** A view broadcast to a shape. */
export const broadcastView = (view: View, shape: Shape): View => relayout(view, shape, broadcastSteps(view, shape));

/** The storage of each view. */
export const storagesOf = (views: readonly View[]): Storage[] => views.map(({ storage }) => storage);
