// Random tensors. Every draw advances one counter, which a seed resets.
import { checkFlag, checkInteger, checkOptions } from "../core/checks.js";
import { DTYPES, type DType, getDefaultDtype, isComplex, isHalf, isInexact, realOf } from "../core/dtype.js";
import { misuse } from "../core/errors.js";
import { checkShape, type Shape, sameShape } from "../core/shape.js";
import type { Device } from "../core/storage.js";
import { fromArray } from "../dispatch/devices.js";
import { type CreationOptions, Tensor, type TensorLike } from "../dispatch/tensor.js";
import { eachRun, tracing } from "../dispatch/tracing.js";
import { type Expr, scalar } from "../formulas/expr.js";
import { gather } from "../primitives/indexing.js";
import { hold, narrow } from "../primitives/layout.js";
import { cast, copy, fill, mapper } from "../primitives/map.js";
import { draw, generator } from "../primitives/random.js";
import { add, complex, div, greater, less, minimum, mod, mul } from "./binary.js";
import { create, type Making } from "./creation.js";
import type { Made } from "./gradients.js";
import { refuseMask } from "./masks.js";
import { asTensor, refuseComplex, workingDtype } from "./operands.js";
import { argmax, sum } from "./reductions.js";
import { where } from "./selection.js";
import { argsort, cumsum } from "./sorting.js";
import { take } from "./take.js";
import { floor } from "./unary.js";
import { checkEverywhere, dataOf } from "./values.js";

/** Restarts the random numbers. A seed gives the same ones on every engine and with any number of threads. */
export function manualSeed(seed: number | bigint): void {
  const bits = typeof seed === "bigint" ? seed : BigInt(checkInteger("manualSeed", "the seed", seed));
  eachRun(() => generator.set([Number(BigInt.asIntN(32, bits)), Number(BigInt.asIntN(32, bits >> 32n)), 0, 0]));
}

/** The state of the random numbers, to save or to give to `setRngState`. */
export function getRngState(): Tensor {
  if (tracing.tracer)
    throw misuse("getRngState")`the state is not known while tracing. Call it outside the compiled function.`;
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

const uniform = (shape: Shape, dtype: DType, device: Device): Tensor =>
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
export function shuffle(x: TensorLike): Tensor {
  const source = asTensor("shuffle", x);
  if (source.ndim === 0) throw misuse("shuffle")`${source} has no axis to shuffle`;
  return take(source, randperm(source.shape[0], { device: source.device }), 0);
}

function asWeights(op: string, given: TensorLike): Tensor {
  const p = hold(refuseComplex(op, refuseMask(op, asTensor(op, given))));
  return cast(p, isInexact(p.dtype) ? workingDtype(p.dtype) : getDefaultDtype());
}

const isWithin = mapper("within", (x: Expr) => x.greaterEqual(0).and(x.lessEqual(scalar(0, x.dtype))));

/** 1 with each probability of `p`, else 0, in its dtype. */
export function bernoulli(p: TensorLike): Tensor {
  const given = asTensor("bernoulli", p);
  const chances = asWeights("bernoulli", given);
  checkEverywhere("bernoulli", isWithin([chances], [1]), "probabilities must be from 0 to 1");
  return cast(less(uniform(chances.shape, chances.dtype, chances.device), chances), given.dtype);
}

/**
 * Draws `n` int32 indices along the last axis, each as likely as its weight. As in PyTorch, no index is drawn twice
 * unless `replacement` is true.
 */
export function multinomial(p: TensorLike, n: number, options?: { replacement?: boolean }): Tensor {
  const replacement = checkFlag(
    "multinomial",
    "replacement",
    checkOptions("multinomial", options, ["replacement"]).replacement,
  );
  const weights = asWeights("multinomial", p);
  const { shape, dtype, device } = weights;
  const needed = replacement ? 1 : checkInteger("multinomial", "n", n, 1);
  if (!(needed <= shape[shape.length - 1]))
    throw misuse("multinomial")`cannot draw ${n} from ${weights} without replacement`;
  checkEverywhere("multinomial", isWithin([weights], [3e38]), "weights must be finite and from 0 up");
  checkEverywhere(
    "multinomial",
    greater(sum(greater(weights, 0), -1), needed - 1),
    `each row needs ${needed} of its weights above 0`,
  );
  if (replacement) return drawByBisection(weights, checkInteger("multinomial", "n", n, 1));
  // Each index gets an exponential waiting time at its own rate, and the first n to arrive are drawn.
  const speeds = arrivalSpeed([weights, uniform(shape, dtype, device)]);
  return n === 1
    ? argmax(speeds, -1, { keepdims: true })
    : copy(narrow(argsort(speeds, -1, { descending: true }), shape.length - 1, 0, n));
}

const arrivalSpeed = mapper("multinomial", (weight: Expr, u: Expr) =>
  weight.greater(0).select(weight.div(u.log().neg()), -1),
);

/** For each draw, the first index at which the running sum of the weights passes a random share of their total. */
function drawByBisection(weights: Tensor, n: number): Tensor {
  const [axis, { device }] = [weights.ndim - 1, weights];
  const [length, shape] = [weights.shape[axis], weights.shape.with(axis, n)];
  const sums = cumsum(device === "cpu" ? cast(weights, "float64") : weights);
  const goals = mul(uniform(shape, sums.dtype, device), narrow(sums, axis, length - 1, 1));
  let found = fill({ shape, dtype: "int32" }, 0, device);
  for (let step = 2 ** Math.floor(Math.log2(length)); step >= 1; step /= 2) {
    const probe = minimum(add(found, step - 1), length - 1);
    found = where(greater(gather(sums, probe, axis), goals), found, add(found, step));
  }
  return minimum(found, length - 1);
}
