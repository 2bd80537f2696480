// Random tensors. Every draw advances one counter, which a seed resets.
import { strict } from "../core/calls.js";
import { checkInteger } from "../core/checks.js";
import { DTYPES, type DType, getDefaultDtype, isComplex, isHalf, isInexact, realOf } from "../core/dtype.js";
import { misuse } from "../core/errors.js";
import { checkShape, type Shape, sameShape } from "../core/shape.js";
import type { Device } from "../core/storage.js";
import { fromArray } from "../dispatch/devices.js";
import type { Made } from "../dispatch/tensor.js";
import { type CreationOptions, type Making, Tensor, type TensorLike } from "../dispatch/tensor.js";
import { eachRun, tracing } from "../dispatch/tracing.js";
import type { Expr } from "../formulas/expr.js";
import { cast, mapper } from "../primitives/map.js";
import { draw, generator } from "../primitives/random.js";
import { add, complex, div, mod, mul } from "./binary.js";
import { create } from "./creation.js";
import { asTensor } from "./operands.js";
import { argsort } from "./sorting.js";
import { take } from "./take.js";
import { floor } from "./unary.js";
import { dataOf } from "./values.js";

/** Restarts the random numbers. A seed gives the same ones on every engine and with any number of threads. */
export function manualSeed(seed: number | bigint): void {
  const bits = typeof seed === "bigint" ? seed : BigInt(checkInteger("manualSeed", "the seed", seed));
  eachRun(() => generator.set([Number(BigInt.asIntN(32, bits)), Number(BigInt.asIntN(32, bits >> 32n)), 0, 0]));
}

/** The state of the random numbers, to save or to give to `setRngState`. */
export function getRngState(): Tensor {
  if (tracing.tracer) {
    throw misuse("getRngState")`the state is not known while tracing. Call it outside the compiled function.`;
  }
  return fromArray(generator.slice(), "int32", [generator.length]);
}

/** Goes back to a state that `getRngState` gave. */
export function setRngState(state: Tensor): void {
  if (!(state instanceof Tensor) || state.dtype !== "int32" || !sameShape(state.shape, [generator.length])) {
    throw misuse("setRngState")`expected the int32[4] that getRngState() gave, got ${state}`;
  }
  const words = dataOf("setRngState", state).slice() as Int32Array;
  eachRun(() => generator.set(words));
}

/** Numbers from 0 up to 1, in float64 if the dtype is that precise, else in float32. */
export const uniform = (shape: Shape, dtype: DType, device: Device): Tensor =>
  draw(shape, realOf(dtype) === "float64" ? "float64" : "float32", device);

/** Box and Muller's transform. */
const normalOf = mapper("randn", (u: Expr, v: Expr) =>
  u
    .from(1)
    .log()
    .mul(-2)
    .sqrt()
    .mul(v.mul(2 * Math.PI).call("cos")),
);

function floats<Grad extends boolean>(
  op: string,
  given: Shape | number,
  options: Making<Grad> | undefined,
  part: (shape: Shape, dtype: DType, device: Device) => Tensor,
): Made<Grad> {
  const shape = checkShape(op, given);
  return create(op, options, { dtype: getDefaultDtype() }, (dtype, device) => {
    if (!isInexact(dtype)) throw misuse(op)`it makes floats, not ${dtype}. Use randint() for integers.`;
    const first = part(shape, dtype, device);
    return isComplex(dtype) ? complex(first, part(shape, dtype, device)) : cast(first, dtype);
  });
}

/** Uniform numbers from 0 up to but not including 1. */
export function rand<Grad extends boolean = false>(shape: Shape | number, options?: Making<Grad>): Made<Grad> {
  return floats("rand", shape, options, (own, dtype, device) => {
    // On a grid that the dtype holds exactly, so that none rounds up to 1.
    const steps = dtype === "float16" ? 2048 : 256;
    return isHalf(dtype) ? div(floor(mul(uniform(own, dtype, device), steps)), steps) : uniform(own, dtype, device);
  });
}

/** Normal numbers with mean 0 and variance 1. */
export function randn<Grad extends boolean = false>(shape: Shape | number, options?: Making<Grad>): Made<Grad> {
  return floats("randn", shape, options, (own, dtype, device) => {
    const normal = normalOf([uniform(own, dtype, device), uniform(own, dtype, device)]);
    return isComplex(dtype) ? mul(normal, Math.SQRT1_2) : normal;
  });
}

/** Uniform whole numbers from `low` up to but not including `high`; int32 by default. */
export function randint(low: number, high: number, shape: Shape | number, options?: CreationOptions): Tensor {
  if (shape === undefined) throw misuse("randint")`expected low, high and a shape, as in randint(0, 10, [3])`;
  const span = checkInteger("randint", "high", high, checkInteger("randint", "low", low) + 1) - low;
  const own = checkShape("randint", shape);
  return create("randint", options, { dtype: "int32" }, (dtype, device) => {
    const bits = dtype === "bool" ? 1 : isInexact(dtype) ? 64 : 8 * DTYPES[dtype].itemsize;
    const least = dtype === "bool" || dtype === "uint8" ? 0 : -(2 ** (bits - 1));
    if (low < least || high > least + 2 ** bits) throw misuse("randint")`${low} to ${high} does not fit in ${dtype}`;
    // Up to 2^16, a remainder of 32 bits favours no value by more than a part in 65,536. It also runs on a GPU.
    const isNarrow = span <= 2 ** 16 || (device !== "cpu" && span < 2 ** 31);
    const offsets = isNarrow ? mod(draw(own, "int32", device), span) : floor(mul(draw(own, "float64", device), span));
    return cast(add(bits > 32 && device === "cpu" ? cast(offsets, "float64") : offsets, low), dtype);
  });
}

/** The numbers from 0 to n − 1 in a random order; int32 by default. */
export function randperm(n: number, options?: CreationOptions): Tensor {
  const shape = checkShape("randperm", [checkInteger("randperm", "n", n, 0)]);
  return create("randperm", options, { dtype: "int32" }, (dtype, device) =>
    cast(argsort(draw(shape, "int32", device)), dtype),
  );
}

/** A new tensor with the entries along axis 0 in a random order. */
export const shuffle = /* @__PURE__ */ strict("shuffle", (x: TensorLike): Tensor => {
  const source = asTensor("shuffle", x);
  if (source.ndim === 0) throw misuse("shuffle")`${source} has no axis to shuffle`;
  return take(source, randperm(source.shape[0], { device: source.device }), 0);
});
