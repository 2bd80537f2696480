import { isComplex } from "../core/dtype.js";
import { broadcastShapes, sizeOf } from "../core/shape.js";
import { coalesce, partView, relayout, type View } from "../core/view.js";
import { onHost, temporary } from "../engines/launch.js";
import type { Expr } from "../formulas/expr.js";
import { defineFormula, perDtype } from "../formulas/formula.js";
import { copying, type Mapping, NO_SCALARS, reaches } from "../formulas/mapping.js";
import { copyKernel, mapKernel } from "./map.js";
import { argReducePlainly, type Reduction, reducePlainly } from "./plain/reduce.js";
import { repaysKernel } from "./stream/choice.js";
import { reduceOnVectors } from "./stream/reduce.js";
import { NOWHERE, SEARCHED_STRETCH, searchRows } from "./stream/search.js";

/** What to reduce. */
export interface ReduceParams {
  readonly kind: Reduction;
  /** In ascending order. */
  readonly axes: readonly number[];
  /** A formula with one output, which is reduced in place of the one input without ever being stored. */
  readonly prologue?: Mapping;
}

/**
 * Reduces over axes that hold at least one element. The output is row-major and keeps those axes, with length 1. It
 * has the dtype of what is reduced, but int64 for a sum or a product of integers or bools. NaN propagates, and sums do not drift.
 */
export function reduceKernel({ kind, axes, prologue }: ReduceParams, inputs: readonly View[], output: View): void {
  const shape = prologue ? broadcastShapes(kind, inputs) : inputs[0].shape;
  const size = sizeOf(shape);
  if (size === 0) return;
  const [x, terms] = [inputs[0], size / sizeOf(output.shape)];
  const mapping = prologue ?? copying(x.dtype);
  if (terms > 1 && repaysKernel(size) && !isComplex(output.dtype)) {
    reduceOnVectors({ kind, ...mapping }, shape, inputs, output);
  } else if (prologue) {
    const stored = temporary(prologue.formula.results[0].dtype, shape);
    mapKernel(prologue, inputs, [stored]);
    reduceKernel({ kind, axes }, [stored], output);
  } else if (terms === 1) copyKernel(x, output);
  else if (isComplex(x.dtype)) {
    for (const part of [0, 1]) reduceKernel({ kind, axes }, [partView(x, part)], partView(output, part));
  } else onHost([x], [output], () => reducePlainly(kind, axes, x, output));
}

/** Shorter rows are searched side by side, in two passes. */
const LEAST_SEARCHED_ROW = 128;

const placeIfExtreme = /* @__PURE__ */ perDtype((dtype) =>
  defineFormula("place", [dtype, dtype, "int32"], (x: Expr, extreme: Expr, place: Expr) => [
    x.equal(extreme).or(x.isNaN()).select(place, NOWHERE),
  ]),
);

/** `argReduceKernel` along an axis whose entries are neighbours. */
function searchAlong(kind: "max" | "min", axis: number, x: View, output: View): void {
  const others = coalesce(output.shape, [x.steps, output.steps]);
  const withLast = (view: View, operand: number): View =>
    relayout(view, [...others.shape, view.shape[axis]], [...others.steps[operand], 1]);
  const [rows, answers] = [x, output].map(withLast);
  const stretches = [...others.shape, Math.ceil(x.shape[axis] / SEARCHED_STRETCH)];
  const extremes = temporary(x.dtype, stretches);
  const places = x.shape[axis] > SEARCHED_STRETCH ? temporary("int32", stretches) : answers;
  searchRows(kind, rows, extremes, places);
  if (places === answers) return;
  const [axes, extreme] = [[others.shape.length], temporary(x.dtype, answers.shape)];
  reduceKernel({ kind, axes }, [extremes], extreme);
  const prologue = { formula: placeIfExtreme(x.dtype), scalars: NO_SCALARS };
  reduceKernel({ kind: "min", axes, prologue }, [extremes, extreme, places], answers);
}

/** Writes the int32 index of the first largest or smallest entry, or of the first NaN. The output keeps the axis. */
export function argReduceKernel(kind: "max" | "min", axis: number, x: View, output: View): void {
  const size = sizeOf(x.shape);
  if (x.shape[axis] === 1 || size === 0 || !repaysKernel(size)) {
    onHost([x], [output], () => argReducePlainly(kind, axis, x, output));
    return;
  }
  if (x.steps[axis] === 1 && x.shape[axis] >= LEAST_SEARCHED_ROW) {
    searchAlong(kind, axis, x, output);
    return;
  }
  const extreme = temporary(x.dtype, output.shape);
  reduceKernel({ kind, axes: [axis] }, [x], extreme);
  const search = { formula: reaches(x.dtype), scalars: NO_SCALARS };
  reduceOnVectors({ kind: "min", ofPositions: true, ...search }, x.shape, [x, extreme], output);
}
