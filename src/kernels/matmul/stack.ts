// Stacks of matrices as arguments of a kernel.
import { sizeOf } from "../../core/shape.js";
import { broadcastView, coalesce, relayout, type View } from "../../core/view.js";
import { temporary } from "../../engines/launch.js";
import type { KernelBuilder } from "../../language/builder.js";
import type { Int, IntLike, Pointer } from "../../language/values.js";
import { copyKernel } from "../map.js";
import type { MatrixPointer } from "./matrix-pointer.js";

/** Which entries of a matrix are neighbours: all that its kernel may know of its steps. */
export type Order = "rowMajor" | "columnMajor" | "sameColumns" | "strided";

/** The order of the last two axes of a view. */
export function orderOf({ shape, steps }: View): Order {
  const last = shape.length - 1;
  if (steps[last] === 1 || shape[last] === 1) return "rowMajor";
  if (steps[last] === 0) return "sameColumns";
  return steps[last - 1] === 1 ? "columnMajor" : "strided";
}

/** The launch's arguments for `Stacks`: every view's steps, one view after another. */
export function stackArguments(views: readonly View[]): {
  views: readonly View[];
  steps: number[];
  sizes: readonly number[];
} {
  const steps: number[] = [];
  for (const view of views) steps.push(...view.steps);
  return { views, steps, sizes: views[0].shape };
}

/** The same stacks with as few batch axes as possible. */
export function joinBatchAxes(views: readonly View[]): readonly View[] {
  const batch = views[0].shape.slice(0, -2);
  if (batch.length === 0) return views;
  const { shape, steps } = coalesce(
    batch,
    views.map((view) => view.steps),
  );
  const kept = sizeOf(shape) > 1 ? shape.length : 0;
  return views.map((view, i) =>
    relayout(
      view,
      [...shape.slice(0, kept), ...view.shape.slice(-2)],
      [...steps[i].slice(0, kept), ...view.steps.slice(-2)],
    ),
  );
}

/** One matrix out of each of several stacks, whose batch axes are equal. */
export class Stacks {
  private readonly index: Int[] = [];

  /** `item` numbers the matrices of a stack in row-major order. */
  constructor(
    private readonly k: KernelBuilder,
    private readonly batchRank: number,
    item: Int,
  ) {
    let rest = item;
    for (let axis = batchRank - 1; axis > 0; axis--) {
      this.index[axis] = rest.mod(k.int("sizes", axis));
      rest = rest.div(k.int("sizes", axis));
    }
    if (batchRank > 0) this.index[0] = rest;
  }

  /** The step along an axis of view number `view`. */
  step(view: number, axis: number): Int {
    return this.k.int("steps", view * (this.batchRank + 2) + axis);
  }

  /** The matrix in view number `view`, whose first element the caller has declared under the name "views". */
  matrix(view: number, first: Pointer, order: Order): MatrixPointer {
    const step = (axis: number): Int => this.step(view, axis);
    const known: Partial<Record<Order, IntLike>> = { rowMajor: 1, sameColumns: 0 };
    return {
      start: this.index.reduce((start, i, axis) => start.at(i.mul(step(axis))), first),
      rowStep: order === "columnMajor" ? 1 : step(this.batchRank),
      columnStep: known[order] ?? step(this.batchRank + 1),
    };
  }
}

/** One matrix for each that a stack repeats by broadcasting. */
export function withoutRepeats(view: View): View {
  const { shape, steps } = view;
  const sizes = shape.map((size, axis) => (axis < shape.length - 2 && steps[axis] === 0 ? 1 : size));
  return relayout(view, sizes, steps);
}

/** A temporary row-major copy of a stack. What the stack repeats is copied once. */
export function copyOfStack(view: View, dtype = view.dtype): View {
  const own = withoutRepeats(view);
  const copy = temporary(dtype, own.shape);
  copyKernel(own, copy);
  return broadcastView(copy, view.shape);
}

/** The view itself if the entries of its rows are neighbours, else a temporary copy in which they are. */
export const rowMajor = (view: View): View => (orderOf(view) === "rowMajor" ? view : copyOfStack(view));
