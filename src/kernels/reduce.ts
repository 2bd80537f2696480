import { DTYPES } from "../core/dtype.js";
import { broadcastShapes } from "../core/shape.js";
import { partView, type View } from "../core/view.js";
import { onHost, temporary } from "../engines/launch.js";
import { type Mapping, mapKernel } from "./map.js";
import { argReducePlainly, type Reduction, reducePlainly } from "./plain/reduce.js";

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
 * has the dtype of what is reduced, but int64 for a sum of integers or bools. NaN propagates, and sums do not drift.
 */
export function reduceKernel({ kind, axes, prologue }: ReduceParams, inputs: readonly View[], output: View): void {
  const x = prologue ? temporary(prologue.formula.results[0].dtype, broadcastShapes(kind, inputs)) : inputs[0];
  if (prologue) mapKernel(prologue, inputs, [x]);
  onHost([x], [output], () => {
    for (let part = 0; part < DTYPES[x.dtype].width; part++)
      reducePlainly(kind, axes, partView(x, part), partView(output, part));
  });
}

/** Writes the int32 index of the first largest or smallest entry, or of the first NaN. The output keeps the axis. */
export function argReduceKernel(kind: "max" | "min", axis: number, x: View, output: View): void {
  onHost([x], [output], () => argReducePlainly(kind, axis, x, output));
}
