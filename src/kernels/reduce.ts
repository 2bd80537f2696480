import { isComplex, type LaneType } from "../core/dtype.js";
import { broadcastShapes, sizeOf } from "../core/shape.js";
import { partView, type View } from "../core/view.js";
import { onHost, temporary } from "../engines/launch.js";
import type { Formula } from "../formulas/formula.js";
import { copying, type Mapping, NO_SCALARS, reaches } from "../formulas/mapping.js";
import { copyKernel, mapKernel } from "./map.js";
import { argReducePlainly, type Reduction, reducePlainly } from "./plain/reduce.js";
import { repaysKernel } from "./stream/choice.js";
import { reduceOnVectors } from "./stream/reduce.js";
import { laneTypeOf } from "./vector-form.js";

/** What to reduce. */
export interface ReduceParams {
  readonly kind: Reduction;
  /** In ascending order. */
  readonly axes: readonly number[];
  /** A formula with one output, which is reduced in place of the one input without ever being stored. */
  readonly prologue?: Mapping;
}

/** The sum of this many int32 is exact in a double. */
const MOST_INT32_TERMS = 2 ** 22;

/** The lanes in which `terms` values of a formula can be reduced into `output`, or `null` if there are none. */
function laneTypeFor(formula: Formula, terms: number, output: View): LaneType | null {
  const laneType = laneTypeOf(formula);
  const { dtype } = formula.results[0];
  if (!laneType || isComplex(dtype)) return null;
  if (output.dtype !== "int64") return laneType;
  return dtype === "int32" && terms > MOST_INT32_TERMS ? null : "float64";
}

/**
 * Reduces over axes that hold at least one element. The output is row-major and keeps those axes, with length 1. It
 * has the dtype of what is reduced, but int64 for a sum of integers or bools. NaN propagates, and sums do not drift.
 */
export function reduceKernel({ kind, axes, prologue }: ReduceParams, inputs: readonly View[], output: View): void {
  const shape = prologue ? broadcastShapes(kind, inputs) : inputs[0].shape;
  const size = sizeOf(shape);
  if (size === 0) return;
  const [x, terms] = [inputs[0], size / sizeOf(output.shape)];
  const mapping = prologue ?? copying(x.dtype);
  const laneType = terms > 1 && repaysKernel(size) && laneTypeFor(mapping.formula, terms, output);
  if (laneType) {
    const totals = output.dtype === "int64" ? temporary("float64", output.shape) : output;
    reduceOnVectors({ kind, laneType, ...mapping }, shape, inputs, totals);
    if (totals !== output) copyKernel(totals, output);
  } else if (prologue) {
    const stored = temporary(prologue.formula.results[0].dtype, shape);
    mapKernel(prologue, inputs, [stored]);
    reduceKernel({ kind, axes }, [stored], output);
  } else if (terms === 1) copyKernel(x, output);
  else if (isComplex(x.dtype)) {
    for (const part of [0, 1]) reduceKernel({ kind, axes }, [partView(x, part)], partView(output, part));
  } else onHost([x], [output], () => reducePlainly(kind, axes, x, output));
}

/** Writes the int32 index of the first largest or smallest entry, or of the first NaN. The output keeps the axis. */
export function argReduceKernel(kind: "max" | "min", axis: number, x: View, output: View): void {
  const formula = reaches(x.dtype);
  const length = x.shape[axis];
  const size = sizeOf(x.shape);
  const laneType = length > 1 && size > 0 && repaysKernel(size) && laneTypeOf(formula);
  if (!laneType) {
    onHost([x], [output], () => argReducePlainly(kind, axis, x, output));
    return;
  }
  const extreme = temporary(x.dtype, output.shape);
  reduceKernel({ kind, axes: [axis] }, [x], extreme);
  // A float32 counts exactly only up to 2^24.
  const search = { laneType: length > 2 ** 24 ? "float64" : laneType, formula, scalars: NO_SCALARS };
  reduceOnVectors({ kind: "min", ofPositions: true, ...search }, x.shape, [x, extreme], output);
}
