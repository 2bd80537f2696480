// Reading and writing the entries that an index selects, in time that depends only on how many they are.
import { range, type Shape } from "../core/shape.js";
import { type Stretch, sliceView } from "../core/slicing.js";
import { relayout, reshapeView, type View } from "../core/view.js";
import { temporary } from "../engines/launch.js";
import { type Expr, scalar } from "../formulas/expr.js";
import { defineFormula, perDtype } from "../formulas/formula.js";
import { fillingWith } from "../formulas/mapping.js";
import { moveKernel } from "./indexing.js";
import { copyKernel, mapKernel } from "./map.js";

/** What an index selects, but for the values of its arrays. */
export interface Selection {
  /** Of the tensor, one for each axis. */
  readonly stretches: readonly Stretch[];
  /** Of the view that the basic parts give. */
  readonly shape: Shape;
  /** The axes of that view that arrays pick from. */
  readonly axes: readonly number[];
  /** Where the picked entries go among the other axes: in their place if the arrays stood together, else first. */
  readonly place: number;
}

/** The axes of the view that no array picks from. */
export const otherAxesOf = ({ shape, axes }: Selection): number[] =>
  range(shape.length).filter((axis) => !axes.includes(axis));

const stepping = /* @__PURE__ */ perDtype((dtype) =>
  defineFormula("offsets", [dtype, dtype], (offset: Expr, index: Expr) => [offset.add(index.mul(scalar(0, dtype)))]),
);

/** The picked axes as a single one that steps through all the memory between them, with the indices along it. */
function asOneAxis(view: View, axes: readonly number[], picks: readonly View[]): { line: View; indices: View } {
  if (axes.length === 1)
    return { line: relayout(view, [view.shape[axes[0]]], [view.steps[axes[0]]]), indices: picks[0] };
  const reaches = axes.map((axis) => (view.shape[axis] - 1) * view.steps[axis]);
  const behind = reaches.reduce((sum, reach) => sum + Math.max(-reach, 0), 0);
  const length = reaches.reduce((sum, reach) => sum + Math.abs(reach), 1);
  const indices = temporary("int32", picks[0].shape);
  mapKernel(fillingWith(behind, "int32"), [], [indices]);
  for (const [i, axis] of axes.entries()) {
    mapKernel({ formula: stepping("int32"), scalars: [view.steps[axis]] }, [indices, picks[i]], [indices]);
  }
  return { line: relayout(view, [length], [1], view.offset - behind), indices };
}

/**
 * Takes the selected entries into a list, or puts a list's in their places. The picks are int32 vectors of one length,
 * in range, and the list has an axis of that length at the selection's `place`. Of two puts in one place, the last stays.
 */
export function selectionKernel(
  move: "take" | "put",
  selection: Selection,
  picks: readonly View[],
  x: View,
  list: View,
): void {
  const { stretches, shape, axes, place } = selection;
  if (list.shape.includes(0)) return;
  // Only axes of length 1 come and go, which never needs a copy.
  const view = reshapeView(sliceView(x, stretches), shape) as View;
  if (axes.length === 0) {
    copyKernel(move === "take" ? view : list, move === "take" ? list : view);
    return;
  }
  const { line, indices } = asOneAxis(view, axes, picks);
  const others = otherAxesOf(selection);
  const around = (all: readonly number[], own: number): number[] =>
    others.map((axis) => all[axis]).toSpliced(place, 0, own);
  const table = relayout(line, around(shape, line.shape[0]), around(view.steps, line.steps[0]));
  const steps = list.shape.map((_, axis) => (axis === place ? indices.steps[0] : 0));
  moveKernel(move, place, table, relayout(indices, list.shape, steps), list);
}
