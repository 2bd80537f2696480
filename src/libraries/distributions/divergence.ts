// The Kullback–Leibler divergence, for the pairs of distributions that have it in closed form.

import { strict } from "../../core/calls.js";
import { getDefaultDtype } from "../../core/dtype.js";
import { misuse, quote } from "../../core/errors.js";
import { broadcastShapes } from "../../core/shape.js";
import type { Tensor } from "../../dispatch/tensor.js";
import type { Expr } from "../../formulas/expr.js";
import { sub } from "../../ops/binary.js";
import { zerosLike } from "../../ops/creation.js";
import { filledWith } from "../../ops/masks.js";
import { workingDtype } from "../../ops/operands.js";
import { where } from "../../ops/where.js";
import { checkEverywhere } from "../../primitives/effects.js";
import { solveTriangular } from "../linalg/index.js";
import { Distribution, finished, floatAmong, widestOn } from "./distribution.js";
import { type Family, formula, guardedLog, LOG_ROOT_TWO_PI } from "./family.js";
import { logBeta, logMultiBeta, meanLogShare, totalOf } from "./gamma-family.js";
import { logVolume, squaredDistance } from "./multivariate-normal.js";

const OP = "klDivergence";

type Parameters = readonly Tensor[];

/** r − 1 − ln r. */
const excessOf = (ratio: Expr): Expr => ratio.sub(1).sub(ratio.log());

const ofNormals = /* @__PURE__ */ formula(OP, (loc, scale, otherLoc, otherScale) => {
  const ratio = scale.div(otherScale);
  return loc
    .sub(otherLoc)
    .div(otherScale)
    .square()
    .add(ratio.sub(1).mul(ratio.add(1)))
    .mul(0.5)
    .sub(ratio.log());
});
const ofExponentials = /* @__PURE__ */ formula(OP, (rate, other) => excessOf(other.div(rate)));

/** p ln(p / q) from the two logarithms. It is 0 where p is, and else infinite where q is 0. */
const term = (logP: Expr, logQ: Expr): Expr => {
  const [isVoid, isMissed] = [logP.equal(-Infinity), logQ.equal(-Infinity)];
  const finite = logP.exp().mul(isVoid.or(isMissed).select(0, logP.sub(logQ)));
  return isMissed.and(isVoid.not()).select(Infinity, finite);
};
const ofOutcome = /* @__PURE__ */ formula(OP, term);
const ofPoissons = /* @__PURE__ */ formula(OP, (rate, other) =>
  term(guardedLog(rate), guardedLog(other)).sub(rate).add(other),
);
const ofTrials = (p: Parameters, q: Parameters): Tensor => ofOutcome(p[0], q[0]).add(ofOutcome(p[1], q[1]));

/** For two distributions of one kind, from their canonical parameters. */
const WITHIN: Partial<Record<string, (p: Parameters, q: Parameters) => Tensor>> = {
  Normal: (p, q) => ofNormals(...p, ...q),
  LogNormal: (p, q) => ofNormals(...p, ...q),
  Exponential: (p, q) => ofExponentials(...p, ...q),
  Poisson: (p, q) => ofPoissons(...p, ...q),
  Bernoulli: ofTrials,
  Binomial([n, ...p], [m, ...q]) {
    checkEverywhere(
      OP,
      filledWith(n.greaterEqual(m), 1),
      "there is no closed form where the second totalCount is larger",
    );
    return where(n.equal(m), where(n.equal(0), 0, ofTrials(p, q)).mul(n), Infinity);
  },
  Categorical([p], [q]) {
    if (p.shape.at(-1) !== q.shape.at(-1)) throw misuse(OP)`${p} and ${q} have different numbers of classes`;
    return ofOutcome(p, q).sum(-1);
  },
  Dirichlet: ([a], [b]) =>
    logMultiBeta(b)
      .sub(logMultiBeta(a))
      .add(
        a
          .sub(b)
          .mul(meanLogShare(a, totalOf(a)))
          .sum(-1),
      ),
  MultivariateNormal([loc, factor], [otherLoc, otherFactor]) {
    const spread = solveTriangular(otherFactor, factor, { upper: false }).square().sum([-2, -1]);
    const squares = spread.add(squaredDistance(loc.sub(otherLoc), otherFactor)).sub(loc.shape[loc.ndim - 1]);
    return squares.div(2).add(logVolume(otherFactor)).sub(logVolume(factor));
  },
};

/** What the divergence from another kind takes of a distribution of real numbers, besides its mean and variance. */
interface Outline {
  readonly low: Tensor | number;
  readonly high: Tensor | number;
  /** The mean of ln x and of ln(1 − x), where the support allows them. */
  meanLog?(): Tensor;
  meanLogComplement?(): Tensor;
}

const EULER = 0.5772156649015329;

/** The mean logarithm of numbers from `low` to `high`. It is of no use, but finite, unless they are from 0 up. */
function uniformMeanLog(low: Tensor, high: Tensor): Tensor {
  const [a, b] = [low, high].map((end) => end.maximum(0));
  return b.xlogy(b).sub(a.xlogy(a)).div(high.sub(low)).sub(1);
}

const OUTLINES: Partial<Record<string, (...parameters: Tensor[]) => Outline>> = {
  Normal: () => ({ low: -Infinity, high: Infinity }),
  LogNormal: (loc) => ({ low: 0, high: Infinity, meanLog: () => loc }),
  Exponential: (rate) => ({ low: 0, high: Infinity, meanLog: () => rate.log().add(EULER).neg() }),
  Gamma: (a, rate) => ({ low: 0, high: Infinity, meanLog: () => a.digamma().sub(rate.log()) }),
  Beta: (a, b) => ({
    low: 0,
    high: 1,
    meanLog: () => meanLogShare(a, a.add(b)),
    meanLogComplement: () => meanLogShare(b, a.add(b)),
  }),
  Uniform: (low, high) => ({
    low,
    high,
    meanLog: () => uniformMeanLog(low, high),
    meanLogComplement: () => uniformMeanLog(sub(1, high), sub(1, low)),
  }),
};

/** The mean of −ln q under a distribution that lies within q's support. */
const CROSS_ENTROPIES: Partial<
  Record<string, (p: Outline & { mean(): Tensor; variance(): Tensor }, ...q: Tensor[]) => Tensor>
> = {
  Normal: (p, loc, scale) =>
    p.mean().sub(loc).square().add(p.variance()).div(scale.square().mul(2)).add(scale.log().add(LOG_ROOT_TWO_PI)),
  Exponential: (p, rate) => p.mean().mul(rate).sub(rate.log()),
  Gamma: (p, a, rate) =>
    p
      .mean()
      .mul(rate)
      .add(a.lgamma())
      .sub(a.mul(rate.log()))
      .sub(a.sub(1).mul(p.meanLog?.() ?? 0)),
  Beta: (p, a, b) =>
    logBeta(a, b)
      .sub(a.sub(1).mul(p.meanLog?.() ?? 0))
      .sub(b.sub(1).mul(p.meanLogComplement?.() ?? 0)),
  Uniform: (_, low, high) => high.sub(low).log(),
};

/** The cross-entropy less the entropy, or `null` for a pair that lacks the formulas. */
function between(p: Family, own: Tensor[], q: Family, other: Tensor[]): Tensor | null {
  if (p.name === "Bernoulli" && q.name === "Poisson") {
    return other[0].sub(p.mean(...own).xlogy(other[0])).sub(p.entropy(...own));
  }
  if (p.name === "Poisson" && ["Bernoulli", "Binomial"].includes(q.name)) {
    // A count without bound has a chance under q only if it is always 0.
    return where(own[0].equal(0), q.logProb(zerosLike(own[0]), ...other).neg(), Infinity);
  }
  const [inner, outer] = [OUTLINES[p.name]?.(...own), OUTLINES[q.name]?.(...other)];
  const crossEntropy = CROSS_ENTROPIES[q.name];
  if (!inner || !outer || !crossEntropy) return null;
  const moments = { ...inner, mean: () => p.mean(...own), variance: () => p.variance(...own) };
  const divergence = crossEntropy(moments, ...other).sub(p.entropy(...own));
  return unlessOutside(divergence, inner.low, inner.high, outer.low, outer.high);
}

const unlessOutside = /* @__PURE__ */ formula(OP, (divergence, low, high, least, most) =>
  low.less(least).or(high.greater(most)).select(Infinity, divergence),
);

/**
 * The divergence KL(p ‖ q) for each pair in the batches, which broadcast. It is known for two of one kind, but for
 * `StudentT`; between `Normal`, `Uniform`, `Exponential`, `Gamma` and `Beta`, and to those from `LogNormal`; from
 * `Bernoulli` to `Poisson`, and from that to `Bernoulli` and `Binomial`. Other pairs throw.
 */
export const klDivergence = /* @__PURE__ */ strict(OP, (p: Distribution, q: Distribution): Tensor => {
  if (!(p instanceof Distribution && q instanceof Distribution)) {
    throw misuse(OP)`expected two distributions, got ${quote(p)} and ${quote(q)}`;
  }
  const dtype = floatAmong([p.floatDtype, q.floatDtype]) ?? getDefaultDtype();
  const device = p.device === "cpu" ? q.device : p.device;
  const working = p.family.cancels || q.family.cancels ? widestOn(device) : workingDtype(dtype);
  const [own, other] = [p, q].map((each) => each.parametersIn(working, device));
  const shape = broadcastShapes(OP, [{ shape: p.batchShape }, { shape: q.batchShape }]);
  if (`${p.eventShape}` !== `${q.eventShape}`) {
    throw misuse(OP)`the events have the shapes ${p.eventShape} and ${q.eventShape}`;
  }
  const within = p.family.name === q.family.name ? WITHIN[p.family.name] : undefined;
  const divergence = within
    ? within(p.family.canonical?.(...own) ?? own, q.family.canonical?.(...other) ?? other)
    : between(p.family, own, q.family, other);
  if (divergence) return finished(divergence, shape, dtype);
  throw misuse(OP)`there is no closed form from ${p.family.name} to ${q.family.name}. Estimate it as the mean of
    p.logProb(x).sub(q.logProb(x)) over draws from p.`;
});
