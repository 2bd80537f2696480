import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { randn } from "../../ops/random.js";
import { where } from "../../ops/where.js";
import { type DistributionOptions, ReparameterizedDistribution } from "./distribution.js";
import { type Family, FINITE, formula, LOG_ROOT_TWO_PI, POSITIVE } from "./family.js";
import { meanLogShare } from "./gamma-family.js";
import { drawLogGamma } from "./samplers/primitives.js";
import { shifted } from "./simple.js";

/** Beyond this, ln(1 + z²) is 2 ln |z| to the last digit, and the square might overflow. */
const FAR_OUT = 1e18;
/** From so many degrees of freedom on, the gamma functions cancel, and their expansions in 1 / df have more digits. */
const MANY_DEGREES = 1000;

const studentDensity = /* @__PURE__ */ formula("StudentT.logProb", (x, df, loc, scale, normalizer) => {
  const z = x.sub(loc).div(scale.mul(df.sqrt()));
  const isFar = z.abs().greater(FAR_OUT);
  const logarithm = z.mul(isFar.select(z.greater(0).select(z.like(1), -1), z)).call("log1p");
  return logarithm
    .mul(df.add(1))
    .mul(isFar.select(z.like(-1), -0.5))
    .sub(normalizer);
});

/** ln(scale × √df × B(df / 2, ½)). */
function studentNormalizer(df: Tensor, scale: Tensor): Tensor {
  const exact = df.mul(Math.PI).log().div(2).add(df.div(2).lgamma()).sub(df.add(1).div(2).lgamma());
  const r = df.maximum(1).reciprocal();
  const expanded = r.div(4).sub(r.pow(3).div(24)).add(LOG_ROOT_TWO_PI);
  return where(df.less(MANY_DEGREES), exact, expanded).add(scale.log());
}

/** The entropy, less the normalizer. */
function studentSpread(df: Tensor): Tensor {
  const half = df.add(1).div(2);
  const r = df.maximum(1).reciprocal();
  const gap = where(
    df.less(MANY_DEGREES),
    meanLogShare(df.div(2), half).neg(),
    r.add(r.square().div(2)).sub(r.pow(4).div(4)),
  );
  return half.mul(gap);
}

const STUDENT: Family = {
  name: "StudentT",
  parameters: { df: POSITIVE, loc: FINITE, scale: POSITIVE },
  cancels: true,
  draw(request, df, loc, scale) {
    const half = df.div(2);
    const widening = half.log().sub(drawLogGamma(request, half)).div(2).exp();
    return shifted(randn(request.shape, request.options).mul(widening), loc, scale);
  },
  logProb: (x, df, loc, scale) => studentDensity(x, df, loc, scale, studentNormalizer(df, scale)),
  entropy: (df, _, scale) => studentNormalizer(df, scale).add(studentSpread(df)),
  mean: (df, loc) => where(df.greater(1), loc, Number.NaN),
  variance: /* @__PURE__ */ formula("StudentT.variance", (df, _, scale) => {
    const finite = scale
      .square()
      .mul(df)
      .div(df.greater(2).select(df.sub(2), 1));
    return df.greater(1).select(df.greater(2).select(finite, Infinity), Number.NaN);
  }),
};

/** Student's t distribution with `df` degrees of freedom, around `loc` (0) and with a `scale` (1). */
export class StudentT extends ReparameterizedDistribution {
  constructor(df: TensorLike, loc: TensorLike = 0, scale: TensorLike = 1, options?: DistributionOptions) {
    super(STUDENT, [df, loc, scale], options);
  }

  get df(): Tensor {
    return this.summary((df) => df);
  }

  get loc(): Tensor {
    return this.summary((_, loc) => loc);
  }

  get scale(): Tensor {
    return this.summary((_df, _loc, scale) => scale);
  }
}
