import { isComplex } from "../core/dtype.js";
import { broadcastShapes, sizeOf } from "../core/shape.js";
import { partView, type View } from "../core/view.js";
import { onHost, temporary } from "../engines/launch.js";
import { copying, type Mapping, NO_SCALARS, reaches } from "../formulas/mapping.js";
import { copyKernel, mapKernel } from "./map.js";
import { argReducePlainly, type Reduction, reducePlainly } from "./plain/reduce.js";
import { repaysKernel } from "./stream/choice.js";
import { reduceOnVectors } from "./stream/reduce.js";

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

/** Writes the int32 index of the first largest or smallest entry, or of the first NaN. The output keeps the axis. */
export function argReduceKernel(kind: "max" | "min", axis: number, x: View, output: View): void {
  const size = sizeOf(x.shape);
  if (x.shape[axis] === 1 || size === 0 || !repaysKernel(size)) {
    onHost([x], [output], () => argReducePlainly(kind, axis, x, output));
    return;
  }
  const extreme = temporary(x.dtype, output.shape);
  reduceKernel({ kind, axes: [axis] }, [x], extreme);
  const search = { formula: reaches(x.dtype), scalars: NO_SCALARS };
  reduceOnVectors({ kind: "min", ofPositions: true, ...search }, x.shape, [x, extreme], output);
}
