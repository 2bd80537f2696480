// Formulas on a GPU.
import { isHalf } from "../../core/dtype.js";
import { rowMajorSteps, sizeOf } from "../../core/shape.js";
import { broadcastSteps, coalesce, relayout, type View } from "../../core/view.js";
import { copying, fillingWith, type Mapping } from "../../formulas/mapping.js";
import type { Recorder } from "../recorder.js";
import { writeFormula } from "../wgsl/formula.js";
import { isAligned } from "../wgsl/shader.js";

/** With fewer elements, a GPU has a thread for each. */
const LEAST_IN_FOURS = 2 ** 14;

/** For a formula with too many operands to bind: they all pass through one buffer. */
function mapThroughOneBuffer(gpu: Recorder, mapping: Mapping, inputs: readonly View[], outputs: readonly View[]): void {
  const views = [...inputs, ...outputs];
  const starts = [0];
  for (const [i, { shape }] of views.entries()) starts.push(starts[i] + sizeOf(shape));
  const { storage } = gpu.temporary("int32", [starts[views.length]]);
  const parts = views.map(({ dtype, shape }, i): View => {
    return { storage, dtype: isHalf(dtype) ? "float32" : dtype, shape, steps: rowMajorSteps(shape), offset: starts[i] };
  });
  for (const [i, x] of inputs.entries()) copy(gpu, x, parts[i]);
  map(gpu, mapping, parts.slice(0, inputs.length), parts.slice(inputs.length));
  for (const [i, y] of outputs.entries()) copy(gpu, parts[inputs.length + i], y);
}

/** Computes a formula for each element. The inputs broadcast to the shape that the outputs share. */
export function map(gpu: Recorder, mapping: Mapping, inputs: readonly View[], outputs: readonly View[]): void {
  const { shape } = outputs[0];
  const views = [...inputs, ...outputs];
  if (new Set(views.map(({ storage }) => storage)).size > gpu.abilities.mostBindings) {
    mapThroughOneBuffer(gpu, mapping, inputs, outputs);
    return;
  }
  const walk = coalesce(
    shape,
    views.map((view) => broadcastSteps(view, shape)),
  );
  const sources = views.map((view, i) => relayout(view, walk.shape, walk.steps[i]));
  const targets = sources.splice(inputs.length);
  const last = walk.shape.length - 1;
  const width = sizeOf(shape) >= LEAST_IN_FOURS && targets.every((y) => isAligned(y)) ? 4 : 1;
  gpu.forEach(walk.shape.with(last, walk.shape[last] / width), (shader, indices) =>
    writeFormula(shader, mapping, sources, targets, indices.with(last, `${width} * ${indices[last]}`), width === 4),
  );
}

/** Copies into a view, of the same dtype or another. */
export function copy(gpu: Recorder, source: View, target: View): void {
  map(gpu, copying(source.dtype, target.dtype), [source], [target]);
}

/** Writes one number everywhere. */
export function fill(gpu: Recorder, target: View, value: number): void {
  map(gpu, fillingWith(value, target.dtype), [], [target]);
}
