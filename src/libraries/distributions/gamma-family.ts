// The distributions whose draws are made of gamma variates. Those come as logarithms, since a small concentration
// gives variates far below the smallest float, whose ratios still matter.
import { type DType, epsilonOf } from "../../core/dtype.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { where } from "../../ops/where.js";
import { type DistributionOptions, ReparameterizedDistribution } from "./distribution.js";
import {
  type Family,
  formula,
  guardedLog,
  guardedLogComplement,
  isOffHalfLine,
  onSupport,
  POSITIVE,
  timesLog,
} from "./family.js";
import { drawLogGamma } from "./samplers/primitives.js";

/** Draws stay above 0 and below 1 once they are rounded, so that their log-densities are finite. */
const leastOf = (dtype: DType): number => 2 ** (dtype === "float64" ? -1022 : dtype === "float16" ? -14 : -126);
const withinUnit = (x: Tensor, dtype: DType): Tensor => x.clip(leastOf(dtype), 1 - epsilonOf(dtype) / 2);

const powerTerm = /* @__PURE__ */ formula("logProb", (x, concentration) =>
  onSupport(x, isOffHalfLine(x), 1, (y) => timesLog(concentration.sub(1), guardedLog(y))),
);

const gammaDensity = /* @__PURE__ */ formula("Gamma.logProb", (x, concentration, rate, normalizer) =>
  onSupport(x, isOffHalfLine(x), 1, (y) =>
    timesLog(concentration.sub(1), guardedLog(y)).sub(y.mul(rate)).add(normalizer),
  ),
);

const GAMMA: Family = {
  name: "Gamma",
  parameters: { concentration: POSITIVE, rate: POSITIVE },
  cancels: true,
  draw: (request, a, rate) => drawLogGamma(request, a).exp().div(rate).maximum(leastOf(request.resultDtype)),
  logProb: (x, a, rate) => gammaDensity(x, a, rate, a.mul(rate.log()).sub(a.lgamma())),
  entropy: (a, rate) => a.sub(rate.log()).add(a.lgamma()).sub(a.sub(1).mul(a.digamma())),
  mean: (a, rate) => a.div(rate),
  variance: (a, rate) => a.div(rate).div(rate),
};

/** The gamma distribution with mean concentration / rate. */
export class Gamma extends ReparameterizedDistribution {
  constructor(concentration: TensorLike, rate: TensorLike, options?: DistributionOptions) {
    super(GAMMA, [concentration, rate], options);
  }

  get concentration(): Tensor {
    return this.summary((concentration) => concentration);
  }

  get rate(): Tensor {
    return this.summary((_, rate) => rate);
  }
}

/** The logarithm of the beta function. */
export const logBeta = (a: Tensor, b: Tensor): Tensor => a.lgamma().add(b.lgamma()).sub(a.add(b).lgamma());

const betaDensity = /* @__PURE__ */ formula("Beta.logProb", (x, a, b, normalizer) =>
  onSupport(x, x.less(0).or(x.greater(1)), 0.5, (y) =>
    timesLog(a.sub(1), guardedLog(y))
      .add(timesLog(b.sub(1), guardedLogComplement(y)))
      .sub(normalizer),
  ),
);

/** The mean logarithm of a part of a whole, from their concentrations. */
export const meanLogShare = (part: Tensor, whole: Tensor): Tensor => part.digamma().sub(whole.digamma());

const varianceOfShare = (part: Tensor, rest: Tensor, whole: Tensor): Tensor =>
  part.div(whole).mul(rest.div(whole)).div(whole.add(1));

const BETA: Family = {
  name: "Beta",
  parameters: { concentration1: POSITIVE, concentration0: POSITIVE },
  cancels: true,
  draw: (request, a, b) =>
    withinUnit(drawLogGamma(request, a).sub(drawLogGamma(request, b)).sigmoid(), request.resultDtype),
  logProb: (x, a, b) => betaDensity(x, a, b, logBeta(a, b)),
  entropy: (a, b) =>
    [a, b].reduce((total, own) => total.sub(own.sub(1).mul(meanLogShare(own, a.add(b)))), logBeta(a, b)),
  mean: (a, b) => a.div(a.add(b)),
  variance: (a, b) => varianceOfShare(a, b, a.add(b)),
};

/** The beta distribution with mean concentration1 / (concentration1 + concentration0). */
export class Beta extends ReparameterizedDistribution {
  constructor(concentration1: TensorLike, concentration0: TensorLike, options?: DistributionOptions) {
    super(BETA, [concentration1, concentration0], options);
  }

  get concentration1(): Tensor {
    return this.summary((a) => a);
  }

  get concentration0(): Tensor {
    return this.summary((_, b) => b);
  }
}

/** The sum of the last axis, which stays. */
export const totalOf = (x: Tensor): Tensor => x.sum(-1, { keepdims: true });

/** The logarithm of the beta function of the last axis. */
export const logMultiBeta = (a: Tensor): Tensor => a.lgamma().sum(-1).sub(a.sum(-1).lgamma());

/** How far from 1 the shares may add up: more than the rounding of any dtype. */
const SIMPLEX_TOLERANCE = 0.01;

const DIRICHLET: Family = {
  name: "Dirichlet",
  parameters: { concentration: POSITIVE },
  ranks: [1],
  isMultivariate: true,
  cancels: true,
  draw: (request, a) => withinUnit(drawLogGamma(request, a).softmax(-1), request.resultDtype),
  logProb: (x, a) =>
    where(x.sum(-1).sub(1).abs().greater(SIMPLEX_TOLERANCE), -Infinity, powerTerm(x, a).sum(-1).sub(logMultiBeta(a))),
  entropy: (a) =>
    logMultiBeta(a).sub(
      a
        .sub(1)
        .mul(meanLogShare(a, totalOf(a)))
        .sum(-1),
    ),
  mean: (a) => a.div(totalOf(a)),
  variance: (a) => varianceOfShare(a, totalOf(a).sub(a), totalOf(a)),
};

/** The Dirichlet distribution of shares that add up to 1, with a concentration for each along the last axis. */
export class Dirichlet extends ReparameterizedDistribution {
  constructor(concentration: TensorLike, options?: DistributionOptions) {
    super(DIRICHLET, [concentration], options);
  }

  get concentration(): Tensor {
    return this.summary((concentration) => concentration);
  }
}
