// Random draws by given probabilities.
import { checkFlag, checkInteger, checkOptions } from "../core/checks.js";
import { getDefaultDtype, isInexact } from "../core/dtype.js";
import { misuse } from "../core/errors.js";
import type { Tensor, TensorLike } from "../dispatch/tensor.js";
import { type Expr, scalar } from "../formulas/expr.js";
import { gather } from "../primitives/indexing.js";
import { hold } from "../primitives/layout.js";
import { cast, copy, fill, mapper } from "../primitives/map.js";
import { narrow } from "../primitives/slices.js";
import { add, greater, less, minimum, mul } from "./binary.js";
import { refuseMask } from "./masks.js";
import { asTensor, refuseComplex, workingDtype } from "./operands.js";
import { uniform } from "./random.js";
import { argmax, sum } from "./reductions.js";
import { where } from "./selection.js";
import { argsort, cumsum } from "./sorting.js";
import { checkEverywhere } from "./values.js";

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
  if (!(needed <= shape[shape.length - 1])) {
    throw misuse("multinomial")`cannot draw ${n} from ${weights} without replacement`;
  }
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
  const axis = weights.ndim - 1;
  const { device } = weights;
  const length = weights.shape[axis];
  const shape = weights.shape.with(axis, n);
  const sums = cumsum(device === "cpu" ? cast(weights, "float64") : weights);
  const goals = mul(uniform(shape, sums.dtype, device), narrow(sums, axis, length - 1, 1));
  let found = fill({ shape, dtype: "int32" }, 0, device);
  for (let step = 2 ** Math.floor(Math.log2(length)); step >= 1; step /= 2) {
    const probe = minimum(add(found, step - 1), length - 1);
    found = where(greater(gather(sums, probe, axis), goals), found, add(found, step));
  }
  return minimum(found, length - 1);
}
