// Every primitive goes through `apply`. The newest transform among the inputs takes it first, and applies primitives
// in turn to what its boxes hold. Below all transforms is the tape that `backward` reads, and below that the device.
import { misuse } from "../core/errors.js";
import type { Spec } from "../core/shape.js";
import { accelerator, allocate, commonDevice, perform, placeholder } from "./devices.js";
import { type GraphNode, recordNode } from "./graph.js";
import type { Call, Primitive } from "./primitive.js";
import { type Tensor, tensorOf } from "./tensor.js";
import { tracing } from "./tracing.js";

/** What a transform has put around a tensor. Each kind of level adds its own fields. */
export interface Box {
  readonly level: Level;
  readonly inner: Tensor;
}

/** The state that decides what is recorded. */
export const modes = {
  /** How many levels have been made. The tape has the number 0. */
  levelsMade: 0,
  /** How many of them are running their function. */
  levelsOpen: 0,
  /** Reverse levels up to this number record nothing; -1 outside `noGrad`. */
  mutedUpTo: -1,
  /** Set while `checkpoint` computes again, when boxes of finished levels act as they did. */
  isReplaying: false,
  /** The node whose gradient rule is running. */
  gradientOf: null as GraphNode | null,
  /** Sees each call that has been carried out. */
  observer: null as ((call: Call) => void) | null,
};

/** Runs `work` with some modes changed. */
export function withModes<T>(changes: Partial<typeof modes>, work: () => T): T {
  const before = Object.fromEntries(Object.keys(changes).map((key) => [key, modes[key as keyof typeof modes]]));
  Object.assign(modes, changes);
  try {
    return work();
  } finally {
    Object.assign(modes, before);
  }
}

/** Runs `work` without recording it for reverse mode. */
export const unrecorded = <T>(work: () => T): T => withModes({ mutedUpTo: modes.levelsMade }, work);

/** One use of a transform. */
export abstract class Level<OwnBox extends Box = Box> {
  readonly number = ++modes.levelsMade;
  isOpen = false;

  /** Applies a primitive to inputs of which some are in this level's boxes, and none in a newer level's. */
  abstract apply<Params>(primitive: Primitive<Params>, inputs: readonly Tensor[], params: Params): readonly Tensor[];

  /** The tensor that a box stands for where the transform does not matter. */
  peel(box: Box, _op: string): Tensor {
    return box.inner;
  }

  /** Runs the transformed function. */
  run<T>(work: () => T): T {
    const { isOpen } = this;
    this.isOpen = true;
    try {
      return withModes({ levelsOpen: modes.levelsOpen + 1 }, work);
    } finally {
      this.isOpen = isOpen;
    }
  }

  /** The box around a tensor, if it is this level's. */
  boxOf(x: Tensor): OwnBox | null {
    return x.box?.level === this ? (x.box as OwnBox) : null;
  }

  /** What this level's box holds, or any other tensor as it is. */
  innerOf(x: Tensor): Tensor {
    return this.boxOf(x)?.inner ?? x;
  }

  protected wrap(contents: Omit<OwnBox, "level">, spec: Spec = contents.inner): Tensor {
    const x = placeholder(spec, contents.inner.storage.device);
    x.box = { ...contents, level: this };
    return x;
  }
}

/** The tensor under all transforms, whose storage holds the values. */
export function unboxed(op: string, x: Tensor): Tensor {
  let inner = x;
  while (inner.box) inner = inner.box.level.peel(inner.box, op);
  return inner;
}

function evaluate<Params>(primitive: Primitive<Params>, inputs: readonly Tensor[], params: Params): Tensor[] | null {
  if (tracing.tracer) for (const x of inputs) tracing.tracer.notice(x);
  const views = primitive.view?.(inputs[0], params);
  if (primitive.view) return views?.map(tensorOf) ?? null;
  const call = { primitive, params, inputs, outputs: [] as Tensor[] };
  const device = commonDevice(call);
  if (device !== "cpu" && !accelerator().supports(call)) {
    if (primitive.composite) return null;
    throw misuse(primitive.name)`it does not run on ${device}. Use await x.read() to bring the operands to the CPU.`;
  }
  call.outputs = primitive.infer?.(inputs, params).map((spec) => allocate(primitive.name, spec, device)) ?? [];
  perform(call);
  modes.observer?.(call);
  return call.outputs;
}

/** Applies a primitive to tensors. */
export function apply<Params>(
  primitive: Primitive<Params>,
  inputs: readonly Tensor[],
  params: Params,
): readonly Tensor[] {
  let [top, isTaped]: [Level | null, boolean] = [null, false];
  for (let i = 0; i < inputs.length; i++) {
    const { box, variable } = inputs[i];
    if (variable) isTaped = true;
    if (box && box.level.number > (top?.number ?? 0)) top = box.level;
  }
  if (top) {
    const level = top;
    if (level.isOpen || modes.isReplaying) return level.apply(primitive, inputs, params);
    const peeled = inputs.map((x) => (x.box?.level === level ? level.peel(x.box, primitive.name) : x));
    return apply(primitive, peeled, params);
  }
  const outputs = evaluate(primitive, inputs, params);
  if (!outputs) return primitive.composite?.(inputs, params) ?? [];
  if (isTaped && modes.mutedUpTo < 0) {
    const sources = inputs.map((x) => x.variable);
    const variables = recordNode(primitive, { inputs, outputs, params }, sources);
    for (let i = 0; i < outputs.length; i++) outputs[i].variable = variables[i];
  }
  return outputs;
}

/** Whether anything would record or transform what is computed from a tensor. */
export const isWatched = (x: Tensor): boolean => x.box !== null || (x.variable !== null && modes.mutedUpTo < 0);
