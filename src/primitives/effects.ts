// The primitives that a graph holds for their side effects: running JavaScript, and checking values.
import { context } from "../context.js";
import type { DType, NumberArray } from "../core/dtype.js";
import { misuse } from "../core/errors.js";
import { sizeOf } from "../core/shape.js";
import type { Device } from "../core/storage.js";
import { apply } from "../dispatch/apply.js";
import type { Primitive } from "../dispatch/primitive.js";
import type { Tensor } from "../dispatch/tensor.js";
import { onHost } from "../engines/launch.js";
import { contiguousView } from "../kernels/map.js";
import { kernelPrimitive, WITHOUT_INPUTS } from "./define.js";
import { overStacks } from "./families.js";

/** JavaScript that runs in its place in a graph, and gives a vector of numbers. */
export interface Effect {
  readonly dtype: DType;
  readonly device: Device;
  readonly count: number;
  compute(subject: unknown): ArrayLike<number>;
  /** Given apart from `compute`, so that two traces of one function can be found equal. */
  readonly subject: unknown;
}

const effectPrimitive: Primitive<Effect> = /* @__PURE__ */ kernelPrimitive("effect", {
  infer: (_, { count, dtype }) => [{ shape: [count], dtype }],
  device: ({ device }) => device,
  kernel: (_, [y], { compute, subject }) =>
    onHost([], [y], () => (y.storage.array as NumberArray).set(compute(subject), y.offset)),
  hasEffect: () => true,
  isConstant: true,
  ...WITHOUT_INPUTS,
});

/** A vector of numbers that `compute` gives now or, in a trace, anew for each run: a random key, a learning rate. */
export function liveNumbers<Subject>(
  dtype: DType,
  device: Device,
  count: number,
  compute: (subject: Subject) => ArrayLike<number>,
  subject?: Subject,
): Tensor {
  return apply(effectPrimitive, [], { dtype, device, count, compute, subject })[0];
}

function withoutNumbers(action: () => void): number[] {
  action();
  return [];
}

/** Does something now or, in a trace, at this point of each run. */
export function eachRun(action: () => void): void {
  if (context.tracer) liveNumbers("int32", "cpu", 0, withoutNumbers, action);
  else action();
}

/** What an op demands of values, in the words of its error. */
export interface Demand {
  readonly op: string;
  readonly demand: string;
}

const checkPrimitive: Primitive<Demand> = /* @__PURE__ */ overStacks("check", {
  infer: ([{ shape }]) => [{ shape: [...shape, 0], dtype: "bool" }],
  kernel([holds], _, { op, demand }) {
    const flat = contiguousView(holds);
    const end = flat.offset + sizeOf(holds.shape);
    onHost([flat], [], () => {
      if ((flat.storage.array as Uint8Array).subarray(flat.offset, end).includes(0)) throw misuse(op)`${demand}`;
    });
  },
  mayThrow: () => true,
  isConstant: true,
});

/** Throws unless a bool tensor is true everywhere, now or when a trace is run. On a GPU it cannot look. */
export function checkEverywhere(op: string, holds: Tensor, demand: string): void {
  if (holds.device === "cpu") apply(checkPrimitive, [holds], { op, demand });
}
