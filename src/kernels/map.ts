import { sizeOf } from "../core/shape.js";
import { isContiguous, type View } from "../core/view.js";
import { onHost, temporary } from "../engines/launch.js";
import { copying, type Mapping } from "../formulas/mapping.js";
import { mapPlainly } from "./plain/map.js";
import { repaysKernel } from "./stream/choice.js";
import { mapOnVectors } from "./stream/map.js";
import { joinShortRows } from "./stream/short-rows.js";

/**
 * Computes a formula for each element. The inputs broadcast to the shape that the outputs share. Any view may be
 * strided, and an output may be the very same view as an input.
 */
export function mapKernel({ formula, scalars }: Mapping, inputs: readonly View[], outputs: readonly View[]): void {
  const size = sizeOf(outputs[0].shape);
  if (size === 0) return;
  if (!repaysKernel(size)) {
    onHost(inputs, outputs, () => mapPlainly(formula, scalars, inputs, outputs));
    return;
  }
  const views = [...inputs, ...outputs];
  for (const part of joinShortRows(views, contiguousView) ?? [views]) {
    mapOnVectors(formula, scalars, part.slice(0, inputs.length), part.slice(inputs.length));
  }
}

/** Copies into a view, broadcasting and converting. */
export function copyKernel(source: View, target: View): void {
  mapKernel(copying(source.dtype, target.dtype), [source], [target]);
}

/** The view itself if its elements lie in row-major order, else a temporary copy in which they do. */
export function contiguousView(view: View): View {
  if (isContiguous(view)) return view;
  const copy = temporary(view.dtype, view.shape);
  copyKernel(view, copy);
  return copy;
}
