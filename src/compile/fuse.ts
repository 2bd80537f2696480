// Fusion. A map or a matrix product moves down to the first call that reads it, and they become one kernel: a longer
// map, a reduction with a prologue, or a product with an epilogue.
import { broadcastShapes, type Shape, sizeOf } from "../core/shape.js";
import type { Storage } from "../core/storage.js";
import { isWhole, relayout, reshapeView, sameView, type View } from "../core/view.js";
import { conversion } from "../formulas/formula.js";
import { laneTypeOf } from "../kernels/emit-formula.js";
import { type Mapping, NO_SCALARS } from "../kernels/map.js";
import type { ReduceParams } from "../kernels/reduce.js";
import { type MapParams, mapPrimitive } from "../primitives/map.js";
import { type MatmulParams, matmulPrimitive } from "../primitives/matmul.js";
import { reducePrimitive } from "../primitives/reduce.js";
import { type Merged, merge, seenThrough, stretched } from "./merge.js";
import { overwrittenBy } from "./prune.js";
import type { TracedCall } from "./trace.js";

/** Beyond these a kernel runs out of registers, or of the eight buffers that a GPU binds. */
const [MOST_LINES, MOST_OPERANDS, MOST_GPU_BUFFERS] = [160, 16, 7];
/** How far a call may move if that keeps more memory alive, and colder, than its result would have. */
const FURTHEST_COSTLY_MOVE = 6;

const storagesOf = (views: readonly View[]): Storage[] => views.map(({ storage }) => storage);
const identityOn = ({ dtype }: View): Mapping => ({ formula: conversion(dtype, dtype), scalars: NO_SCALARS });

/** The elementwise part of a call that can take in its producers, and the shape that it runs over. */
function stageOf(call: TracedCall): [Merged, Shape] | null {
  const { primitive, params, inputs, outputs } = call;
  if (primitive === mapPrimitive) return [{ ...(params as MapParams), inputs }, outputs[0].shape];
  if (primitive !== reducePrimitive) return null;
  return [
    { ...((params as ReduceParams).prologue ?? identityOn(inputs[0])), inputs },
    broadcastShapes("compile", inputs),
  ];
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

function linkOf(producer: TracedCall, consumer: TracedCall): Link | null {
  const [stage, shape] = stageOf(consumer) ?? [];
  if (!stage || !shape || sizeOf(shape) === 0) return null;
  const made = storagesOf(producer.outputs);
  const readings = stage.inputs.filter(({ storage }) => made.includes(storage)).map((view) => stretched(view, shape));
  const [reading] = readings;
  if (!readings.every((view) => sameView({ ...view, storage: reading.storage }, reading))) return null;
  return {
    stage,
    shape,
    reading,
    inputs: stage.inputs.map((view) => (made.includes(view.storage) ? made.indexOf(view.storage) : view)),
  };
}

function fuseMap(
  producer: TracedCall<MapParams>,
  consumer: TracedCall,
  link: Link,
  kept: readonly number[],
): TracedCall | null {
  const { stage, shape, reading } = link;
  const own = producer.outputs[0].shape;
  const isRepeated = sizeOf(shape) > sizeOf(own) && sizeOf(own) > 1 && producer.inputs.length > 0;
  if (isRepeated || (kept.length > 0 && (!isWhole(reading) || consumer.primitive !== mapPrimitive))) return null;
  const operands = producer.inputs.map((operand) => seenThrough(operand, own, reading));
  if (operands.includes(null)) return null;
  const merged = merge({ ...producer.params, inputs: operands as View[] }, { ...stage, inputs: link.inputs }, kept);
  const outputs = [...consumer.outputs, ...kept.map((i) => relayout(producer.outputs[i], shape, reading.steps))];
  const parts = producer.inputs.length > 0 ? [producer.params, stage] : [stage];
  if (!fits(merged, parts, [...outputs, ...merged.inputs])) return null;
  const { inputs, ...mapping } = merged;
  if (consumer.primitive === mapPrimitive) return { ...consumer, params: mapping, inputs, outputs };
  // A reduction learns its shape from its inputs.
  if (inputs.length === 0) return null;
  const params = { ...(consumer.params as ReduceParams), prologue: mapping };
  return { ...consumer, params, inputs: inputs.with(0, stretched(inputs[0], shape)) };
}

function fuseProduct(
  producer: TracedCall<MatmulParams>,
  consumer: TracedCall,
  link: Link,
  kept: readonly number[],
): TracedCall | null {
  const [a, b, ...extras] = producer.inputs;
  if (consumer.primitive !== mapPrimitive || consumer.isInPlace || !isWhole(link.reading)) return null;
  const { shape } = producer.outputs[0];
  const reshaped = (view: View): View | null => reshapeView(stretched(view, link.shape), shape);
  const inputs = link.inputs.map((input) => (typeof input === "number" ? input : reshaped(input)));
  if (inputs.includes(null)) return null;
  // The first output's view stands for the bare product, which is the epilogue's input 0.
  const product = { ...producer.outputs[0], dtype: a.dtype };
  const first = { ...(producer.params.epilogue ?? identityOn(product)), inputs: [product, ...extras] };
  const merged = merge(first, { ...link.stage, inputs: inputs as (View | number)[] }, kept);
  const outputs = [...consumer.outputs.map((view) => reshaped(view) as View), ...kept.map((i) => producer.outputs[i])];
  const operands = [a, b, ...merged.inputs.slice(1)];
  if (!fits(merged, [first, link.stage], [...outputs, ...operands])) return null;
  return {
    ...producer,
    params: { epilogue: { formula: merged.formula, scalars: merged.scalars } },
    inputs: operands,
    outputs,
  };
}

class Fuser {
  private readonly done: (TracedCall | null)[] = [];
  /** Where in `done` each storage was made, last read and last written. */
  private readonly madeAt = new Map<Storage, number>();
  private readonly readAt = new Map<Storage, number>();
  private readonly writtenAt = new Map<Storage, number>();
  /** The last of the given calls that reads each storage. */
  private readonly neededUntil = new Map<Storage, number>();
  private readonly overwritten: ReadonlySet<Storage>;

  constructor(
    private readonly calls: readonly TracedCall[],
    private readonly isKept: (storage: Storage) => boolean,
  ) {
    this.overwritten = overwrittenBy(calls);
    for (const [at, { inputs }] of calls.entries()) for (const { storage } of inputs) this.neededUntil.set(storage, at);
  }

  run(): TracedCall[] {
    for (const [at, given] of this.calls.entries()) {
      let call = given;
      for (let fused = this.absorb(call, at); fused; fused = this.absorb(call, at)) call = fused;
      for (const { storage } of call.inputs) this.readAt.set(storage, at);
      for (const { storage } of call.outputs) {
        this.writtenAt.set(storage, at);
        if (call.isInPlace) this.madeAt.delete(storage);
        else this.madeAt.set(storage, at);
      }
      this.done.push(call);
    }
    return this.done.filter((call) => call !== null);
  }

  /** The call joined with one of its producers, the latest first; `null` if none will do. */
  private absorb(consumer: TracedCall, at: number): TracedCall | null {
    const places = new Set(consumer.inputs.map(({ storage }) => this.madeAt.get(storage) ?? -1));
    for (const place of [...places].sort((a, b) => b - a)) {
      const producer = this.done[place];
      if (!producer || (producer.primitive !== mapPrimitive && producer.primitive !== matmulPrimitive)) continue;
      const link = this.mayMove(producer, place, consumer, at) && linkOf(producer, consumer);
      if (!link) continue;
      const kept = producer.outputs.flatMap(({ storage }, i) =>
        this.isKept(storage) || (this.neededUntil.get(storage) ?? -1) > at ? [i] : [],
      );
      const fused =
        producer.primitive === mapPrimitive
          ? fuseMap(producer as TracedCall<MapParams>, consumer, link, kept)
          : fuseProduct(producer as TracedCall<MatmulParams>, consumer, link, kept);
      if (!fused || !readsBeforeWriting(fused)) continue;
      this.done[place] = null;
      return fused;
    }
    return null;
  }

  private mayMove(producer: TracedCall, from: number, consumer: TracedCall, to: number): boolean {
    const [inputs, outputs] = [storagesOf(producer.inputs), storagesOf(producer.outputs)];
    if (outputs.some((storage) => this.overwritten.has(storage) || this.isReadSince(storage, from))) return false;
    if (inputs.some((storage) => (this.writtenAt.get(storage) ?? -1) > from)) return false;
    const held = inputs.reduce((sum, storage) => sum + (this.madeAt.has(storage) ? storage.size : 0), 0);
    const isCheap = producer.primitive === mapPrimitive && held <= 2 * outputs[0].size;
    return consumer.era === producer.era && (isCheap || to - from <= FURTHEST_COSTLY_MOVE);
  }

  /** Whether a call that is still in its place, after `from`, reads the storage. */
  private isReadSince(storage: Storage, from: number): boolean {
    for (let at = this.readAt.get(storage) ?? -1; at > from; at--) {
      if (this.done[at]?.inputs.some((view) => view.storage === storage)) return true;
    }
    return false;
  }
}

/** Whether each input that the call also writes is the very same view, so that no element is read after it is written. */
function readsBeforeWriting({ inputs, outputs }: TracedCall): boolean {
  return outputs.every((y) => inputs.every((x) => x.storage !== y.storage || sameView(x, y)));
}

/** The same work in fewer calls. A storage that `isKept` is still written. */
export const fuse = (calls: readonly TracedCall[], isKept: (storage: Storage) => boolean): TracedCall[] =>
  new Fuser(calls, isKept).run();
