// The losses that compare scores for classes, along axis 1, with labels.
import { fusedOp } from "../../autodiff/fused.js";
import { checkInteger, checkNumber, checkOptions } from "../../core/checks.js";
import { isInexact, isLaneType } from "../../core/dtype.js";
import { misuse } from "../../core/errors.js";
import { sameShape, sizeOf } from "../../core/shape.js";
import { Tensor, type TensorLike } from "../../dispatch/tensor.js";
import { untraced } from "../../dispatch/tracing.js";
import { type Expr, scalar } from "../../formulas/expr.js";
import { defineFormula } from "../../formulas/formula.js";
import { crossEntropyGradientKernel, crossEntropyKernel } from "../../kernels/rows/softmax.js";
import { add, div, equal, logicalOr, mul } from "../../ops/binary.js";
import { filledWith, masked, rearranged, reshapeMasked } from "../../ops/masks.js";
import { asDtype, asIndices, rawIndices } from "../../ops/operands.js";
import { sum } from "../../ops/reductions.js";
import { logSoftmax } from "../../ops/softmax.js";
import { transferred } from "../../ops/transfer.js";
import { logicalNot, neg } from "../../ops/unary.js";
import { replaceWhere } from "../../primitives/arithmetic.js";
import { gather, takeChecked } from "../../primitives/indexing.js";
import { moveAxis, reshape } from "../../primitives/layout.js";
import { cast, map } from "../../primitives/map.js";
import { formulaSum } from "../../primitives/reduce.js";
import { inFloats } from "./floats.js";
import { checkReduction, type LossOptions, reduced } from "./losses.js";

/** The options of `nllLoss`. */
export interface LabelLossOptions extends LossOptions {
  /** One weight for each class. A mean is then over the weights of the labels. */
  weight?: TensorLike | null;
  /** A label that counts for nothing; -100 by default. */
  ignoreIndex?: number;
}

/** The options of `crossEntropy`. */
export interface CrossEntropyOptions extends LabelLossOptions {
  /** The share of each target that is spread evenly over all classes. */
  labelSmoothing?: number;
}

/** Minus each row's entry for its label. */
const negatedAt = (rows: Tensor, labels: Tensor): Tensor =>
  neg(rearranged(rows, (y) => reshape(gather(y, reshape(labels, [labels.size, 1]), 1), labels.shape)));

const lossOfRows = fusedOp("crossEntropy", {
  composite: ([x, labels]) => negatedAt(logSoftmax(x), labels),
  infer: ([{ shape, dtype }]) => [
    { shape: [shape[0]], dtype },
    { shape: [shape[0], 2], dtype },
  ],
  forward: ([x, labels], [losses, statistics]) => crossEntropyKernel(x, labels, losses, statistics),
  backward: ({ dy, inputs: [x, labels], outputs: [statistics] }, [dx]) =>
    dx && crossEntropyGradientKernel(dy, x, labels, statistics, dx),
});

/** Scores as a matrix with a row for each sample. */
interface Samples {
  readonly rows: Tensor;
  /** Of the labels. */
  readonly shape: readonly number[];
  readonly weight: Tensor | null;
}

function asRows(x: Tensor): Tensor {
  const axis = Math.min(1, x.ndim - 1);
  return rearranged(x, (y) =>
    reshape(moveAxis(y, axis, y.ndim - 1), [sizeOf(x.shape.toSpliced(axis, 1)), x.shape[axis]]),
  );
}

function samplesOf(op: string, x: Tensor, given: LabelLossOptions["weight"]): Samples {
  if (x.ndim === 0) throw misuse(op)`the input needs an axis of classes, got ${x}`;
  const rows = asRows(x);
  const weight = given === undefined || given === null ? null : asDtype(op, given, x.dtype, x.device);
  if (weight && !sameShape(weight.shape, [rows.shape[1]])) {
    throw misuse(op)`the weight ${weight} must have an entry for each class of ${x}`;
  }
  return { rows, shape: x.shape.toSpliced(Math.min(1, x.ndim - 1), 1), weight };
}

const ignoring = /* @__PURE__ */ defineFormula("ignoreIndex", ["int32"], (label: Expr) => {
  const isIgnored = label.equal(scalar(0, "int32"));
  return [isIgnored, isIgnored.select(0, label)];
});

/** Which labels are ignored or masked, and the labels with 0 for those. */
function withoutIgnored(labels: Tensor, ignoreIndex: number): readonly Tensor[] {
  const isUsual = labels.dtype === "int32" && !labels.invalid && (ignoreIndex | 0) === ignoreIndex;
  if (isUsual) return map(ignoring, [labels], [ignoreIndex]);
  const isIgnored = filledWith(equal(labels, ignoreIndex), 1);
  return [isIgnored, replaceWhere(labels, isIgnored, 0)];
}

const countOfOthers = /* @__PURE__ */ formulaSum("count", (isIgnored: Expr) => isIgnored.not().cast("int32"));
const sumOfShares = /* @__PURE__ */ formulaSum("mean", (loss: Expr, isIgnored: Expr, count: Expr) =>
  isIgnored.select(0, loss).div(count.cast(loss.dtype)),
);

/** `each` gives the rows' losses, unweighted, and may give a further term that is weighted already. */
function labelLoss(
  op: string,
  x: Tensor,
  target: Tensor,
  options: LabelLossOptions,
  each: (samples: Samples, labels: Tensor) => [Tensor, Tensor?],
): Tensor {
  const samples = samplesOf(op, x, options.weight);
  const { rows, shape, weight } = samples;
  if (!sameShape(target.shape, shape)) {
    throw misuse(op)`the labels ${target} must have shape ${shape}, that of the input ${x} without axis 1, its classes`;
  }
  const ignoreIndex = checkInteger(op, "ignoreIndex", options.ignoreIndex ?? -100);
  const flat = reshapeMasked(target, [target.size]);
  let [isIgnored, others] = withoutIgnored(flat, ignoreIndex);
  const labels = asIndices(others, { op, length: rows.shape[1], wraps: false }, x.device);
  const [own, extra] = each(samples, labels);
  const reduction = checkReduction(op, options.reduction);
  // The usual case takes two kernels, where the general one takes six.
  if (reduction === "mean" && !weight && !extra && !own.invalid && own.size > 0 && isLaneType(own.dtype)) {
    return reshape(sumOfShares([own, isIgnored, countOfOthers([isIgnored], [0])], [0]), []);
  }
  if (own.invalid) isIgnored = logicalOr(isIgnored, own.invalid);
  const weights = weight && takeChecked(weight, labels, 0);
  const weighted = weights ? mul(own, weights) : own;
  const losses = replaceWhere(extra ? add(weighted, extra) : weighted, isIgnored, 0);
  if (reduction === "none") return reshapeMasked(masked(losses, flat.invalid || own.invalid ? isIgnored : null), shape);
  if (reduction === "sum") return sum(losses);
  return div(sum(losses), sum(weights ? replaceWhere(weights, isIgnored, 0) : cast(logicalNot(isIgnored), x.dtype)));
}

/** Labels or probabilities on the input's device. Plain numbers keep their precision on the CPU. */
function asTarget(op: string, target: TensorLike, x: Tensor): Tensor {
  const raw = rawIndices(op, target);
  if (target instanceof Tensor || x.device === "cpu") return raw;
  return untraced(() => transferred(op, cast(raw, isInexact(raw.dtype) ? "float32" : "int32"), x.device));
}

/**
 * The negative log-likelihood: minus each sample's entry for its label. The input holds logarithms of probabilities.
 */
export function nllLoss(input: TensorLike, target: TensorLike, options?: LabelLossOptions): Tensor {
  const checked = checkOptions("nllLoss", options, ["reduction", "weight", "ignoreIndex"]);
  return inFloats("nllLoss", [input], (x) =>
    labelLoss("nllLoss", x, asTarget("nllLoss", target, x), checked, ({ rows }, labels) => [negatedAt(rows, labels)]),
  );
}

/**
 * The cross-entropy of logits [samples, classes, …] against labels, or against probabilities of the same shape.
 * @example nn.crossEntropy(model.forward(images), labels)
 */
export function crossEntropy(input: TensorLike, target: TensorLike, options?: CrossEntropyOptions): Tensor {
  const op = "crossEntropy";
  const checked = checkOptions(op, options, ["reduction", "weight", "ignoreIndex", "labelSmoothing"]);
  const smoothing = checkNumber(op, "labelSmoothing", checked.labelSmoothing ?? 0, 0, 1);
  const against = (logs: Tensor, shares: TensorLike, weight: Tensor | null): Tensor =>
    neg(sum(mul(logs, weight ? mul(shares, weight) : shares), 1));
  return inFloats(op, [input], (x) => {
    const targets = asTarget(op, target, x);
    if (x.ndim > 0 && sameShape(targets.shape, x.shape)) {
      const { rows, shape, weight } = samplesOf(op, x, checked.weight);
      const shares = add(
        mul(asRows(asDtype(op, targets, x.dtype, x.device)), 1 - smoothing),
        smoothing / rows.shape[1],
      );
      return reduced(op, reshapeMasked(against(logSoftmax(rows), shares, weight), shape), checked.reduction);
    }
    return labelLoss(op, x, targets, checked, ({ rows, weight }, labels) => {
      if (smoothing === 0) {
        return [rows.invalid ? negatedAt(logSoftmax(rows), labels) : lossOfRows([rows, labels], null)];
      }
      const logs = logSoftmax(rows);
      return [mul(negatedAt(logs, labels), 1 - smoothing), against(logs, smoothing / rows.shape[1], weight)];
    });
  });
}
