// Two calls as one kernel: a longer map, a reduction with a prologue, or a product with an epilogue.
import { broadcastShapes, type Shape, sizeOf } from "../../core/shape.js";
import { broadcastView, isWhole, relayout, reshapeView, sameView, storagesOf, type View } from "../../core/view.js";
import { copying, type Mapping } from "../../formulas/mapping.js";
import { laneTypeOf } from "../../kernels/vector-form.js";
import type { Fusion, Primitive } from "../primitive.js";
import { type Merged, merge, seenThrough } from "./merge.js";

/** Beyond these a kernel runs out of registers, or of the eight buffers that a GPU binds. */
const MOST_LINES = 160;
const MOST_OPERANDS = 16;
const MOST_GPU_BUFFERS = 7;

/** A call that has not been run, in a graph or deferred. */
interface Pending<Params = unknown> {
  readonly primitive: Primitive<Params>;
  readonly params: Params;
  readonly inputs: readonly View[];
  readonly outputs: readonly View[];
  readonly isInPlace?: boolean;
}

/** The parameters that a primitive has for the kind of fusion that it declares. */
type Fusing = { readonly prologue?: Mapping; readonly epilogue?: Mapping };

/** How a call may be fused. One that writes in place can only be elementwise. */
export function fusionOf({ primitive, isInPlace }: Pending): Fusion<unknown> | undefined {
  const fusion = primitive.kind === "view" ? undefined : primitive.fusion;
  return isInPlace && fusion?.kind !== "elementwise" ? undefined : fusion;
}

const isElementwise = (call: Pending): boolean => fusionOf(call)?.kind === "elementwise";

/** The elementwise part of a call that can take in its producers, and the shape that it runs over. */
function stageOf(call: Pending): [Merged, Shape] | null {
  const { params, inputs, outputs } = call;
  if (isElementwise(call)) return [{ ...(params as Mapping), inputs }, outputs[0].shape];
  if (fusionOf(call)?.kind !== "prologue") return null;
  return [{ ...((params as Fusing).prologue ?? copying(inputs[0].dtype)), inputs }, broadcastShapes("compile", inputs)];
}

function fits(merged: Merged, parts: readonly Mapping[], operands: readonly View[]): boolean {
  if (merged.formula.lines.length > MOST_LINES || operands.length > MOST_OPERANDS) return false;
  if (operands[0].storage.device !== "cpu") return new Set(storagesOf(operands)).size <= MOST_GPU_BUFFERS;
  return parts.every(({ formula }) => laneTypeOf(formula) === laneTypeOf(merged.formula));
}

/** How a consumer reads a producer: through one layout, whichever outputs it takes. */
interface Link {
  readonly stage: Merged;
  readonly shape: Shape;
  readonly reading: View;
  /** The stage's inputs, with the number of the producer's output in place of each that is one. */
  readonly inputs: readonly (View | number)[];
}

function linkOf(producer: Pending, consumer: Pending): Link | null {
  const [stage, shape] = stageOf(consumer) ?? [];
  if (!stage || !shape || sizeOf(shape) === 0) return null;
  const made = storagesOf(producer.outputs);
  const readings = stage.inputs
    .filter(({ storage }) => made.includes(storage))
    .map((view) => broadcastView(view, shape));
  const [reading] = readings;
  if (!readings.every((view) => sameView({ ...view, storage: reading.storage }, reading))) return null;
  return {
    stage,
    shape,
    reading,
    inputs: stage.inputs.map((view) => (made.includes(view.storage) ? made.indexOf(view.storage) : view)),
  };
}

function fuseMap(producer: Pending<Mapping>, consumer: Pending, link: Link, kept: readonly number[]): Pending | null {
  const { stage, shape, reading } = link;
  const own = producer.outputs[0].shape;
  const isRepeated = sizeOf(shape) > sizeOf(own) && sizeOf(own) > 1 && producer.inputs.length > 0;
  // A call's outputs are either all new or all written in place.
  const mayKeep = isWhole(reading) && isElementwise(consumer) && !consumer.isInPlace;
  if (isRepeated || (kept.length > 0 && !mayKeep)) return null;
  const operands = producer.inputs.map((operand) => seenThrough(operand, own, reading));
  if (operands.includes(null)) return null;
  const merged = merge({ ...producer.params, inputs: operands as View[] }, { ...stage, inputs: link.inputs }, kept);
  const outputs = [...consumer.outputs, ...kept.map((i) => relayout(producer.outputs[i], shape, reading.steps))];
  const parts = producer.inputs.length > 0 ? [producer.params, stage] : [stage];
  if (!fits(merged, parts, [...outputs, ...merged.inputs])) return null;
  const { inputs, ...mapping } = merged;
  if (isElementwise(consumer)) return { ...consumer, params: mapping, inputs, outputs };
  // A reduction learns its shape from its inputs.
  if (inputs.length === 0) return null;
  const params = { ...(consumer.params as Fusing), prologue: mapping };
  return { ...consumer, params, inputs: inputs.with(0, broadcastView(inputs[0], shape)) };
}

function fuseEpilogue(
  producer: Pending<Fusing>,
  count: number,
  consumer: Pending,
  link: Link,
  kept: readonly number[],
): Pending | null {
  const [factors, extras] = [producer.inputs.slice(0, count), producer.inputs.slice(count)];
  const { epilogue } = producer.params;
  // Without an epilogue, any further output is one that the kernel leaves for its gradient.
  if (!epilogue && producer.outputs.length > 1) return null;
  if (!isElementwise(consumer) || consumer.isInPlace || !isWhole(link.reading)) return null;
  const { shape } = producer.outputs[0];
  const reshaped = (view: View): View | null => reshapeView(broadcastView(view, link.shape), shape);
  const inputs = link.inputs.map((input) => (typeof input === "number" ? input : reshaped(input)));
  if (inputs.includes(null)) return null;
  // The first output's view stands for the bare product, which is the epilogue's input 0.
  const product = { ...producer.outputs[0], dtype: epilogue?.formula.inputs[0] ?? producer.outputs[0].dtype };
  const first = { ...(epilogue ?? copying(product.dtype)), inputs: [product, ...extras] };
  const merged = merge(first, { ...link.stage, inputs: inputs as (View | number)[] }, kept);
  const outputs = [...consumer.outputs.map((view) => reshaped(view) as View), ...kept.map((i) => producer.outputs[i])];
  const operands = [...factors, ...merged.inputs.slice(1)];
  if (!fits(merged, [first, link.stage], [...outputs, ...operands])) return null;
  return {
    ...producer,
    params: { ...producer.params, epilogue: { formula: merged.formula, scalars: merged.scalars } },
    inputs: operands,
    outputs,
  };
}

/**
 * Whether each input that the call also writes is the very same view, so that no element is read after it is written.
 */
function readsBeforeWriting({ inputs, outputs }: Pending): boolean {
  return outputs.every((y) => inputs.every((x) => x.storage !== y.storage || sameView(x, y)));
}

/**
 * A map or a product joined with a call that reads it, or `null` if they cannot be. The `kept` outputs are still
 * written.
 */
export function fusePair<C extends Pending>(producer: C, consumer: C, kept: readonly number[]): C | null {
  const fusion = fusionOf(producer);
  const link = fusion && fusion.kind !== "prologue" && linkOf(producer, consumer);
  if (!link) return null;
  const fused =
    fusion.kind === "epilogue"
      ? fuseEpilogue(producer as Pending<Fusing>, fusion.operands(producer.params), consumer, link, kept)
      : fuseMap(producer as Pending<Mapping>, consumer, link, kept);
  return fused && readsBeforeWriting(fused) ? (fused as C) : null;
}
