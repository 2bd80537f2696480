// The distributions of counts. As in PyTorch, their draws are floats.
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import type { Expr } from "../../formulas/expr.js";
import { lgamma } from "../../formulas/special/gamma.js";
import { filledWith } from "../../ops/masks.js";
import { rand } from "../../ops/random.js";
import { arange } from "../../ops/ranges.js";
import { stopGradient } from "../../primitives/layout.js";
import { Distribution, type DistributionOptions, widestOn } from "./distribution.js";
import {
  type Constraint,
  constraint,
  entropyTerm,
  type Family,
  formula,
  guardedLog,
  guardedLogComplement,
  isBounded,
  isOffHalfLine,
  NONNEGATIVE,
  onSupport,
  timesLog,
} from "./family.js";
import { drawBinomial, drawPoisson } from "./samplers/primitives.js";
import { type OneOf, spelled } from "./spellings.js";

/** `{ probs }` or `{ logits }`. A bare value is `probs`. */
export type Chances = OneOf<"probs" | "logits">;

const isNoCount = (x: Expr): Expr => isOffHalfLine(x).or(x.call("floor").less(x));

/** How many counts on each side of the mean enter an entropy. They span at least ten standard deviations. */
const REACH = 40;

/**
 * An entropy that has no closed form. Over a wide bell, a sum of every so many counts is as good as one of all, to
 * within rounding.
 */
function summedEntropy(family: Family, given: readonly Tensor[]): Tensor {
  const parameters = given.map((x) => filledWith(x, 1).unsqueeze(-1));
  const [mean, variance] = [family.mean, family.variance].map((f) => stopGradient(f(...parameters)));
  const step = variance.sqrt().div(2).floor().maximum(1);
  const offsets = arange(-REACH, REACH + 1, 1, { dtype: mean.dtype, device: mean.device });
  const logProbs = family.logProb(offsets.mul(step).add(mean.floor()), ...parameters);
  return entropyTerm(logProbs).sum(-1).div(logProbs.exp().sum(-1));
}

const poissonMass = /* @__PURE__ */ formula("Poisson.logProb", (x, rate) =>
  onSupport(x, isNoCount(x), 0, (k) =>
    timesLog(k, guardedLog(rate))
      .sub(rate)
      .sub(lgamma(k.add(1))),
  ),
);

const POISSON: Family = {
  name: "Poisson",
  parameters: { rate: NONNEGATIVE },
  cancels: true,
  draw: drawPoisson,
  logProb: poissonMass,
  entropy: (rate) => summedEntropy(POISSON, [rate]),
  mean: (rate) => rate,
  variance: (rate) => rate,
};

/** The Poisson distribution with mean `rate`. */
export class Poisson extends Distribution {
  constructor(rate: TensorLike, options?: DistributionOptions) {
    super(POISSON, [rate], options);
  }

  get rate(): Tensor {
    return this.summary((rate) => rate);
  }
}

/** How a parameter gives the chances of success and of failure, and their logarithms. */
interface Link {
  readonly constraint: Constraint;
  chances(x: Expr): [success: Expr, failure: Expr];
  logs(x: Expr): [success: Expr, failure: Expr];
}

const LINKS: Record<"probs" | "logits", Link> = {
  probs: {
    constraint: /* @__PURE__ */ constraint("from 0 to 1", (p) => p.greaterEqual(0).and(p.lessEqual(1))),
    chances: (p) => [p, p.rsub(1)],
    logs: (p) => [guardedLog(p), guardedLogComplement(p)],
  },
  logits: {
    constraint: /* @__PURE__ */ constraint("numbers, not NaN", (x) => x.isNaN().not()),
    chances: (x) => [x.call("sigmoid"), x.neg().call("sigmoid")],
    logs: (x) => [x.neg().call("logaddexp", 0).neg(), x.call("logaddexp", 0).neg()],
  },
};

const WHOLE = /* @__PURE__ */ constraint("a whole number from 0 up", (x) => isBounded(x).and(isNoCount(x).not()));

/** The families of one trial and of several, for one way to give the chance. */
function trialsBy(spelling: "probs" | "logits"): { one: Family; several: Family } {
  const link = LINKS[spelling];
  const [success, failure] = [0, 1].map((side) => formula("probs", (x) => link.chances(x)[side]));
  const logs = [0, 1].map((side) => formula("logits", (x) => link.logs(x)[side]));
  const outcome = (successes: Expr, failures: Expr, x: Expr): Expr =>
    timesLog(successes, link.logs(x)[0]).add(timesLog(failures, link.logs(x)[1]));
  const mass = formula("Binomial.logProb", (value, n, logOrders, x) =>
    onSupport(value, isNoCount(value).or(value.greater(n)), 0, (k) =>
      logOrders
        .sub(lgamma(k.add(1)))
        .sub(lgamma(n.sub(k).add(1)))
        .add(outcome(k, n.sub(k), x)),
    ),
  );
  const one: Family = {
    name: "Bernoulli",
    parameters: { [spelling]: link.constraint },
    canonical: (x) => logs.map((log) => log(x)),
    // In float32 the uniform number would be too coarse for a rare event.
    draw: ({ shape, options }, x) =>
      rand(shape, { ...options, dtype: widestOn(x.device) })
        .less(success(x))
        .astype(x.dtype),
    logProb: formula("Bernoulli.logProb", (value, x) =>
      onSupport(value, isNoCount(value).or(value.greater(1)), 0, (k) => outcome(k, k.rsub(1), x)),
    ),
    entropy: formula("Bernoulli.entropy", (x) => outcome(...link.chances(x), x).neg()),
    mean: success,
    variance: (x) => success(x).mul(failure(x)),
  };
  const several: Family = {
    name: "Binomial",
    parameters: { totalCount: WHOLE, [spelling]: link.constraint },
    cancels: true,
    canonical: (n, x) => [n, ...logs.map((log) => log(x))],
    draw: (request, n, x) => drawBinomial(request, n, success(x), failure(x)),
    logProb: (value, n, x) => mass(value, n, n.add(1).lgamma(), x),
    entropy: (n, x) => summedEntropy(several, [n, x]),
    mean: (n, x) => n.mul(success(x)),
    variance: (n, x) => n.mul(one.variance(x)),
  };
  return { one, several };
}

const TRIALS = { probs: /* @__PURE__ */ trialsBy("probs"), logits: /* @__PURE__ */ trialsBy("logits") };

/** What `Bernoulli` and `Binomial` share. The chance is their last parameter. */
export abstract class Trials extends Distribution {
  /** The chance of success. */
  get probs(): Tensor {
    return this.summary((...all) =>
      "probs" in this.family.parameters ? all[all.length - 1] : all[all.length - 1].sigmoid(),
    );
  }

  /** The logarithm of the odds of success. */
  get logits(): Tensor {
    return this.summary((...all) =>
      "logits" in this.family.parameters ? all[all.length - 1] : all[all.length - 1].logit(),
    );
  }
}

/**
 * The distribution that gives 1 with some chance, and else 0.
 * @example new Bernoulli({ logits }).logProb(labels)
 */
export class Bernoulli extends Trials {
  constructor(chances: Chances, options?: DistributionOptions) {
    const [spelling, value, checked] = spelled("Bernoulli", ["probs", "logits"], chances, options);
    super(TRIALS[spelling].one, [value], checked);
  }
}

/** The number of successes in `totalCount` trials. */
export class Binomial extends Trials {
  constructor(totalCount: TensorLike, chances: Chances, options?: DistributionOptions) {
    const [spelling, value, checked] = spelled("Binomial", ["probs", "logits"], chances, options);
    super(TRIALS[spelling].several, [totalCount, value], checked);
  }

  get totalCount(): Tensor {
    return this.summary((n) => n);
  }
}
