// Random draws by given probabilities.

import { checkFlag, checkInteger, checkOptions, isPlainObject } from "../core/checks.js";
import { getDefaultDtype, isInexact } from "../core/dtype.js";
import { misuse } from "../core/errors.js";
import { checkAxis, checkShape, checkSize, type Shape, sameShape, sizeOf } from "../core/shape.js";
import { Tensor, type TensorLike } from "../dispatch/tensor.js";
import { type Expr, scalar } from "../formulas/expr.js";
import { checkEverywhere } from "../primitives/effects.js";
import { reshape, stopGradient } from "../primitives/layout.js";
import { cast, fill, mapper } from "../primitives/map.js";
import { draw, type Stream } from "../primitives/random.js";
import { distinctBelow } from "../primitives/sampling.js";
import { narrow } from "../primitives/slices.js";
import { firstInOrder, placesIn } from "../primitives/sorting.js";
import { greater, less, minimum, mul } from "./binary.js";
import { type DrawOptions, generatorAmong, streamOf } from "./generator.js";
import { refuseMask } from "./masks.js";
import { asTensor, refuseComplex, workingDtype } from "./operands.js";
import { randint, uniform } from "./random.js";
import { argmax, sum } from "./reductions.js";
import { cumsum } from "./scans.js";
import { take } from "./take.js";

function asWeights(op: string, given: TensorLike): Tensor {
  const p = stopGradient(refuseComplex(op, refuseMask(op, asTensor(op, given))));
  return cast(p, isInexact(p.dtype) ? workingDtype(p.dtype) : getDefaultDtype());
}

const isWithin = mapper("within", (x: Expr) => x.greaterEqual(0).and(x.lessEqual(scalar(0, x.dtype))));

/** 1 with each probability of `p`, else 0, in its dtype. */
export function bernoulli(p: TensorLike, options?: DrawOptions): Tensor {
  const generator = generatorAmong("bernoulli", options);
  const given = asTensor("bernoulli", p);
  const chances = asWeights("bernoulli", given);
  checkEverywhere("bernoulli", isWithin([chances], [1]), "probabilities must be from 0 to 1");
  return cast(
    less(uniform(chances.shape, chances.dtype, chances.device, streamOf("bernoulli", generator)), chances),
    given.dtype,
  );
}

/**
 * Draws `n` int32 indices along the last axis, each as likely as its weight. As in PyTorch, no index is drawn twice
 * unless `replacement` is true.
 */
export function multinomial(p: TensorLike, n: number, options?: { replacement?: boolean } & DrawOptions): Tensor {
  const { replacement, generator } = checkOptions("multinomial", options, ["replacement", "generator"]);
  const weights = asWeights("multinomial", p);
  const count = checkInteger("multinomial", "n", n, 1);
  const replaces = checkFlag("multinomial", "replacement", replacement);
  return drawByWeights("multinomial", weights, count, replaces, streamOf("multinomial", generator));
}

function drawByWeights(op: string, weights: Tensor, n: number, replaces: boolean, stream: Stream): Tensor {
  const { shape, dtype, device } = weights;
  const needed = replaces ? 1 : n;
  if (!(needed <= shape[shape.length - 1])) {
    throw misuse(op)`cannot draw ${n} from ${weights} without replacement`;
  }
  const most = dtype === "float64" ? 1e290 : 3e38;
  checkEverywhere(op, isWithin([weights], [most]), `weights must be finite and from 0 up to ${most}`);
  checkEverywhere(
    op,
    greater(sum(greater(weights, 0), -1), needed - 1),
    `each row needs ${needed} of its weights above 0`,
  );
  if (replaces) return drawByBisection(weights, n, stream);
  // Each index gets an exponential waiting time at its own rate, and the first n to arrive are drawn.
  const speeds = arrivalSpeed([weights, uniform(shape, dtype, device, stream)]);
  return n === 1
    ? argmax(speeds, -1, { keepdims: true })
    : firstInOrder(speeds, n, { axis: shape.length - 1, descending: true });
}

const arrivalSpeed = mapper("multinomial", (weight: Expr, u: Expr) =>
  weight.greater(0).select(weight.div(u.log().neg()), -1),
);

/** For each draw, the first index at which the running sum of the weights passes a random share of their total. */
function drawByBisection(weights: Tensor, n: number, stream: Stream): Tensor {
  const axis = weights.ndim - 1;
  const { device } = weights;
  const length = weights.shape[axis];
  const shape = weights.shape.with(axis, n);
  const sums = cumsum(device === "cpu" ? cast(weights, "float64") : weights);
  const goals = mul(uniform(shape, sums.dtype, device, stream), narrow(sums, axis, length - 1, 1));
  return minimum(placesIn(sums, goals, "right"), length - 1);
}

/** The options of `choice`. */
export interface ChoiceOptions extends DrawOptions {
  /** The shape of the draws, if it is not given before the options; by default there is one draw. */
  size?: Shape | number | null;
  /** Whether an entry may be drawn again; true by default. */
  replace?: boolean;
  /** The weight of each entry; by default all are equal. */
  p?: TensorLike | null;
  /** The axis to draw from; 0 by default. */
  axis?: number;
}

/**
 * Random entries of a tensor, or, given a number n, random int32 numbers from 0 to n − 1.
 * @example pb.choice(10, [3], { replace: false })
 */
export function choice(x: TensorLike, options?: ChoiceOptions): Tensor;
export function choice(x: TensorLike, size: Shape | number | null, options?: ChoiceOptions): Tensor;
export function choice(x: TensorLike, second?: ChoiceOptions | Shape | number | null, third?: ChoiceOptions): Tensor {
  const [given, options] = isPlainObject(second) ? [null, second as ChoiceOptions] : [second, third];
  const known = ["size", "replace", "p", "axis", "generator"] as const;
  const { size = given, replace, p = null, axis = 0, generator } = checkOptions("choice", options, known);
  if (size !== given && given !== null && given !== undefined) throw misuse("choice")`the size is given twice`;
  const source = typeof x === "number" ? null : asTensor("choice", x);
  const along = source ? checkAxis("choice", axis, source) : 0;
  const length = source ? source.shape[along] : checkInteger("choice", "the number of entries", x, 0);
  checkSize("choice", [length]);
  const shape = checkShape("choice", size ?? []);
  const count = sizeOf(shape);
  const replaces = checkFlag("choice", "replace", replace, true);
  if ((replaces ? Math.min(count, 1) : count) > length) {
    throw misuse("choice")`cannot draw ${count} from ${length} entries${replaces ? "" : " without replacement"}`;
  }
  const stream = streamOf("choice", generator);
  const device = source?.device ?? (p instanceof Tensor ? p.device : "cpu");
  const weights = p === null ? null : asWeights("choice", asTensor("choice", p, device));
  if (weights && !sameShape(weights.shape, [length])) {
    throw misuse("choice")`p must hold a weight for each of the ${length} entries, got ${weights}`;
  }
  let picks: Tensor;
  if (count === 0) picks = fill({ shape, dtype: "int32" }, 0, device);
  else if (weights) picks = drawByWeights("choice", weights, count, replaces, stream);
  else if (replaces) picks = randint(0, length, shape, { device, generator });
  else if (device === "cpu") picks = distinctBelow(length, draw([count], "float64", device, stream));
  else picks = firstInOrder(draw([length], "int32", device, stream), count, { axis: 0, descending: false });
  return source ? take(source, reshape(picks, shape), along) : reshape(picks, shape);
}
