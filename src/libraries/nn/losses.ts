// The losses that compare one element at a time.

import { checkChoice, checkFlag, checkNumber, checkOptions } from "../../core/checks.js";
import { inexactOf } from "../../core/dtype.js";
import { misuse } from "../../core/errors.js";
import { range, sameShape } from "../../core/shape.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import type { Expr } from "../../formulas/expr.js";
import { greaterEqual, lessEqual, logicalAnd, mul, squaredDifference, sub } from "../../ops/binary.js";
import { binary, elementwise } from "../../ops/elementwise.js";
import { filledWith } from "../../ops/masks.js";
import { converted, promoted } from "../../ops/operands.js";
import { sum } from "../../ops/reductions.js";
import { asFloats, mean } from "../../ops/statistics.js";
import { abs } from "../../ops/unary.js";
import { checkEverywhere } from "../../primitives/effects.js";

/** The options of every loss. */
export interface LossOptions {
  /** What becomes of the losses of the elements: by default their mean. Invalid entries are skipped. */
  reduction?: "mean" | "sum" | "none";
}

/** The options of a loss whose elements can be weighted. */
export interface WeightedLossOptions extends LossOptions {
  weight?: TensorLike | null;
}

/** Returns the value if it names a reduction. */
export const checkReduction = (op: string, reduction: unknown = "mean"): NonNullable<LossOptions["reduction"]> =>
  checkChoice(op, "reduction", reduction, ["mean", "sum", "none"]);

/** Reduces losses as the option says. */
export function reduced(op: string, losses: Tensor, reduction: unknown): Tensor {
  const kind = checkReduction(op, reduction);
  return kind === "none" ? losses : (kind === "sum" ? sum : mean)(losses);
}

/** A loss from that of each element. The shapes must be equal: broadcasting [n] against [n, 1] is a classic mistake. */
function loss<Options extends WeightedLossOptions>(
  op: string,
  extraOptions: readonly (keyof Options & string)[],
  each: (x: Tensor, target: Tensor, options: Partial<Options>) => Tensor,
): (input: TensorLike, target: TensorLike, options?: Options) => Tensor {
  return (input, target, given) => {
    const options = checkOptions<Options>(op, given, ["reduction", ...extraOptions]);
    const [x, y] = promoted(op, [input, target]);
    if (!sameShape(x.shape, y.shape) && y.ndim > 0) {
      throw misuse(op)`the input ${x} and the target ${y} must have one shape`;
    }
    const { weight = null, reduction } = options;
    // Integers would wrap round, and a 16-bit square overflow, on the way to a mean that fits.
    const floats = asFloats(x);
    const losses = each(floats, asFloats(y), options);
    const result = reduced(op, weight === null ? losses : mul(losses, weight), reduction);
    return floats.dtype === x.dtype ? result : converted(result, inexactOf(x.dtype));
  };
}

/** A function that compares an input with a target. */
export type Loss<Options = LossOptions> = (input: TensorLike, target: TensorLike, options?: Options) => Tensor;

/** The squared error. */
export const mseLoss: Loss = loss("mseLoss", [], (x, y) => squaredDifference(x, y));
/** The absolute error. */
export const l1Loss: Loss = loss("l1Loss", [], (x, y) => abs(sub(x, y)));

const huber = elementwise({
  name: "huberLoss",
  domain: "inexact",
  real(x, y, delta) {
    const error = x.sub(y);
    return error
      .abs()
      .less(delta)
      .select(error.square().mul(0.5), error.abs().sub(delta.mul(0.5)).mul(delta));
  },
});

/** Half the squared error up to `delta` (1), and growing linearly beyond it. */
export const huberLoss: Loss<LossOptions & { delta?: number }> = loss<LossOptions & { delta?: number }>(
  "huberLoss",
  ["delta"],
  (x, y, { delta = 1 }) => huber(x, y, checkNumber("huberLoss", "delta", delta, Number.MIN_VALUE)),
);

const smoothL1 = /* @__PURE__ */ elementwise({
  name: "smoothL1Loss",
  domain: "inexact",
  real(x, y, beta) {
    const error = x.sub(y).abs();
    const isNear = error.less(beta);
    const near = isNear.select(x.sub(y), 0);
    return isNear.select(near.div(beta).mul(near).mul(0.5), error.sub(beta.mul(0.5)));
  },
});

/** `huberLoss` divided by its `delta`, here `beta` (1), so that it nears the absolute error as that nears 0. */
export const smoothL1Loss: Loss<LossOptions & { beta?: number }> = /* @__PURE__ */ loss<
  LossOptions & { beta?: number }
>("smoothL1Loss", ["beta"], (x, y, { beta = 1 }) =>
  checkNumber("smoothL1Loss", "beta", beta, 0) === 0 ? abs(sub(x, y)) : smoothL1(x, y, beta),
);

/** The options of `klDiv`. */
export interface KlDivOptions {
  /** "batchmean" divides the sum by the length of axis 0, and is the divergence proper. "mean" is the default. */
  reduction?: "mean" | "batchmean" | "sum" | "none";
  /** Whether the target too holds logarithms. */
  logTarget?: boolean;
}

/** A target of 0 adds nothing, whatever the input. */
const divergence = /* @__PURE__ */ binary("klDiv", "inexact", (x, p) => {
  const isZero = p.equal(0);
  return p.mul(isZero.select(1, p).log().sub(isZero.select(0, x)));
});
const divergenceOfLogs = /* @__PURE__ */ binary("klDiv", "inexact", (x, y) =>
  y.exp().mul(y.equal(-Infinity).select(0, y.sub(x))),
);
const divergences = /* @__PURE__ */ loss<LossOptions & { logTarget?: boolean }>(
  "klDiv",
  ["logTarget"],
  (x, y, { logTarget }) => (checkFlag("klDiv", "logTarget", logTarget) ? divergenceOfLogs : divergence)(x, y),
);

/** The Kullback–Leibler divergence of log-probabilities from the target's probabilities. */
export function klDiv(input: TensorLike, target: TensorLike, options?: KlDivOptions): Tensor {
  const { reduction = "mean", logTarget } = checkOptions("klDiv", options, ["reduction", "logTarget"]);
  checkChoice("klDiv", "reduction", reduction, ["mean", "batchmean", "sum", "none"]);
  if (reduction !== "batchmean") return divergences(input, target, { reduction, logTarget });
  const each = divergences(input, target, { reduction: "none", logTarget });
  return each.ndim === 0 ? each : mean(sum(each, range(each.ndim).slice(1)));
}

/** As in PyTorch, logarithms stop at −100, and the slope's denominator p(1 − p) at 1e-12. */
const crossEntropyOf = binary("binaryCrossEntropy", "inexact", (p, y) => {
  const lossAt = (q: Expr): Expr =>
    y
      .sub(1)
      .mul(q.neg().call("log1p").call("maximum", -100))
      .sub(y.mul(q.log().call("maximum", -100)));
  const held = p.call("stopGradient");
  const isExtreme = held.mul(held.rsub(1)).less(1e-12);
  // The second term is 0, and is there for its slope.
  const atExtreme = lossAt(held).add(p.sub(held).mul(held.sub(y)).mul(1e12));
  return isExtreme.select(atExtreme, lossAt(isExtreme.select(0.5, p)));
});

/** The cross-entropy of probabilities against targets from 0 to 1. */
export const binaryCrossEntropy: Loss<WeightedLossOptions> = loss("binaryCrossEntropy", ["weight"], (x, y) => {
  checkEverywhere(
    "binaryCrossEntropy",
    filledWith(logicalAnd(greaterEqual(x, 0), lessEqual(x, 1)), 1),
    "the input must be from 0 to 1. For logits, use binaryCrossEntropyWithLogits.",
  );
  return crossEntropyOf(x, y);
});

const withLogits = elementwise({
  name: "binaryCrossEntropyWithLogits",
  domain: "inexact",
  real: (x, y, positive) =>
    y
      .rsub(1)
      .mul(x.call("logaddexp", 0))
      .add(y.mul(positive).mul(x.neg().call("logaddexp", 0))),
});

/** The options of `binaryCrossEntropyWithLogits`. */
export interface LogitLossOptions extends WeightedLossOptions {
  /** Multiplies the part of the loss that positive targets have. */
  posWeight?: TensorLike | null;
}

/** `binaryCrossEntropy` of the input's sigmoid, without overflow. */
export const binaryCrossEntropyWithLogits: Loss<LogitLossOptions> = loss<LogitLossOptions>(
  "binaryCrossEntropyWithLogits",
  ["weight", "posWeight"],
  (x, y, { posWeight }) => withLogits(x, y, posWeight ?? 1),
);
