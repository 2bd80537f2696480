// The distributions whose draws are a formula of one uniform or normal number.

import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import type { Expr } from "../../formulas/expr.js";
import { converted } from "../../ops/operands.js";
import { rand, randn } from "../../ops/random.js";
import { where } from "../../ops/where.js";
import { type DistributionOptions, ReparameterizedDistribution } from "./distribution.js";
import { type Family, FINITE, formula, isOffHalfLine, LOG_ROOT_TWO_PI, onSupport, POSITIVE } from "./family.js";

/** −z² / 2, which may fit where z² does not. */
const bell = (z: Expr): Expr => z.mul(-0.5).mul(z);

const normalDensity = /* @__PURE__ */ formula("Normal.logProb", (x, loc, scale, normalizer) =>
  bell(x.sub(loc).div(scale)).sub(normalizer),
);
const normalizerOf = /* @__PURE__ */ formula("Normal.logProb", (scale) => scale.log().add(LOG_ROOT_TWO_PI));

/** loc + scale × z. */
export const shifted = /* @__PURE__ */ formula("rsample", (z, loc, scale) => z.mul(scale).add(loc));

const NORMAL: Family = {
  name: "Normal",
  parameters: { loc: FINITE, scale: POSITIVE },
  draw: ({ shape, options }, loc, scale) => shifted(randn(shape, options), loc, scale),
  logProb: (x, loc, scale) => normalDensity(x, loc, scale, normalizerOf(scale)),
  entropy: (_, scale) => normalizerOf(scale).add(0.5),
  mean: (loc) => loc,
  variance: (_, scale) => scale.square(),
};

/**
 * The normal distribution with mean `loc` and standard deviation `scale`.
 * @example new Normal(prediction, noise).logProb(observed).sum()
 */
export class Normal extends ReparameterizedDistribution {
  constructor(loc: TensorLike, scale: TensorLike, options?: DistributionOptions) {
    super(NORMAL, [loc, scale], options);
  }

  get loc(): Tensor {
    return this.summary((loc) => loc);
  }

  get scale(): Tensor {
    return this.summary((_, scale) => scale);
  }
}

const logNormalDensity = /* @__PURE__ */ formula("LogNormal.logProb", (x, loc, scale, normalizer) =>
  onSupport(x, x.lessEqual(0), 1, (y) => bell(y.log().sub(loc).div(scale)).sub(normalizer).sub(y.log())),
);

const LOG_NORMAL: Family = {
  name: "LogNormal",
  parameters: { loc: FINITE, scale: POSITIVE },
  draw: (request, loc, scale) => NORMAL.draw(request, loc, scale).exp(),
  logProb: (x, loc, scale) => logNormalDensity(x, loc, scale, normalizerOf(scale)),
  entropy: (loc, scale) => NORMAL.entropy(loc, scale).add(loc),
  mean: (loc, scale) => scale.square().div(2).add(loc).exp(),
  variance: (loc, scale) => scale.square().add(loc).mul(2).exp().mul(scale.square().neg().expm1().neg()),
};

/** The distribution of exp(x), where x is `Normal(loc, scale)`. */
export class LogNormal extends ReparameterizedDistribution {
  constructor(loc: TensorLike, scale: TensorLike, options?: DistributionOptions) {
    super(LOG_NORMAL, [loc, scale], options);
  }

  get loc(): Tensor {
    return this.summary((loc) => loc);
  }

  get scale(): Tensor {
    return this.summary((_, scale) => scale);
  }
}

const uniformDensity = /* @__PURE__ */ formula("Uniform.logProb", (x, low, high, logWidth) =>
  onSupport(x, x.less(low).or(x.greaterEqual(high)), 0, (y) => y.isNaN().select(Number.NaN, logWidth.neg())),
);

/** The width itself may overflow. */
const halfWidth = (low: Expr, high: Expr): Expr => high.mul(0.5).sub(low.mul(0.5));
const placeBetween = /* @__PURE__ */ formula("rsample", (u, low, high) =>
  low.add(u.mul(halfWidth(low, high))).add(u.mul(halfWidth(low, high))),
);
const logWidth = /* @__PURE__ */ formula("Uniform", (low, high) => {
  const isWide = high.sub(low).equal(Infinity);
  return isWide.select(halfWidth(low, high), high.sub(low)).log().add(isWide.cast(low.dtype).mul(Math.LN2));
});

const UNIFORM: Family = {
  name: "Uniform",
  parameters: {
    low: FINITE,
    high: { demand: "finite and above low", holds: (high, [low]) => high.greater(low).logicalAnd(high.isfinite()) },
  },
  draw({ shape, options, resultDtype }, low, high) {
    const x = converted(placeBetween(rand(shape, options), low, high), resultDtype);
    // Rounding may reach the upper end, which is outside the support.
    return where(x.less(converted(high, resultDtype)), x, converted(low, resultDtype));
  },
  logProb: (x, low, high) => uniformDensity(x, low, high, logWidth(low, high)),
  entropy: (low, high) => logWidth(low, high),
  mean: (low, high) => low.div(2).add(high.div(2)),
  variance: (low, high) => high.sub(low).square().div(12),
};

/** The uniform distribution from `low` up to but not including `high`. */
export class Uniform extends ReparameterizedDistribution {
  constructor(low: TensorLike, high: TensorLike, options?: DistributionOptions) {
    super(UNIFORM, [low, high], options);
  }

  get low(): Tensor {
    return this.summary((low) => low);
  }

  get high(): Tensor {
    return this.summary((_, high) => high);
  }
}

const waitingTime = /* @__PURE__ */ formula("rsample", (u, rate) => u.neg().call("log1p").abs().div(rate));
const exponentialDensity = /* @__PURE__ */ formula("Exponential.logProb", (x, rate, logRate) =>
  onSupport(x, isOffHalfLine(x), 0, (y) => logRate.sub(y.mul(rate))),
);

const EXPONENTIAL: Family = {
  name: "Exponential",
  parameters: { rate: POSITIVE },
  draw: ({ shape, options }, rate) => waitingTime(rand(shape, options), rate),
  logProb: (x, rate) => exponentialDensity(x, rate, rate.log()),
  entropy: (rate) => rate.log().neg().add(1),
  mean: (rate) => rate.reciprocal(),
  variance: (rate) => rate.reciprocal().square(),
};

/** The exponential distribution with mean 1 / rate. */
export class Exponential extends ReparameterizedDistribution {
  constructor(rate: TensorLike, options?: DistributionOptions) {
    super(EXPONENTIAL, [rate], options);
  }

  get rate(): Tensor {
    return this.summary((rate) => rate);
  }
}
