import { fusedOp } from "../autodiff/fused.js";
import { strict } from "../core/calls.js";
import { inexactOf } from "../core/dtype.js";
import { checkAxisOrLast } from "../core/shape.js";
import type { Tensor, TensorLike } from "../dispatch/tensor.js";
import type { Expr } from "../formulas/expr.js";
import { softmaxGradientKernel, softmaxKernel } from "../kernels/rows/softmax.js";
import { hold, reshape } from "../primitives/layout.js";
import { cast, copy, mapper } from "../primitives/map.js";
import { reduce } from "../primitives/reduce.js";
import { div, mul, sub } from "./binary.js";
import { skipping, underMasks } from "./masks.js";
import { asTensor, converted, refuseComplex } from "./operands.js";
import { computingDtype } from "./promotion.js";
import { exp, log } from "./unary.js";

/** Softmax, or its logarithm, in ordinary ops. */
function softmaxAlong(x: Tensor, axis: number, isLog: boolean): Tensor {
  const shifted = sub(x, reduce("max", hold(x), [axis]));
  const weights = exp(shifted);
  const total = reduce("sum", weights, [axis]);
  return isLog ? sub(shifted, log(total)) : div(weights, total);
}

const softmaxSlope = mapper("softmax gradient", (dy: Expr, y: Expr, total: Expr) => dy.sub(total).mul(y));
const logSoftmaxSlope = mapper("logSoftmax gradient", (dy: Expr, y: Expr, total: Expr) => dy.sub(y.exp().mul(total)));

const ofRows = (
  name: "softmax" | "logSoftmax",
  isLog: boolean,
): ((inputs: readonly Tensor[], params: null) => Tensor) =>
  fusedOp(name, {
    composite: ([x]) => softmaxAlong(x, x.ndim - 1, isLog),
    infer: ([x]) => [x],
    forward: ([x], [y]) => softmaxKernel(isLog, x, y),
    gradientFromResult(dy, y) {
      const total = reduce("sum", isLog ? dy : mul(dy, y), [y.ndim - 1]);
      return (isLog ? logSoftmaxSlope : softmaxSlope)([dy, y, total]);
    },
    backward: ({ dy, outputs: [y] }, [dx]) => dx && softmaxGradientKernel(isLog, dy, y, dx),
  });

function softmaxOp(op: "softmax" | "logSoftmax", isLog: boolean): (x: TensorLike, axis?: number) => Tensor {
  const fused = ofRows(op, isLog);
  return strict(op, (given, givenAxis) => {
    const x = refuseComplex(op, asTensor(op, given));
    const axis = checkAxisOrLast(op, givenAxis, x, x.ndim || 1);
    const dtype = inexactOf(x.dtype);
    return underMasks(skipping(-Infinity), [converted(x, computingDtype(dtype, [x.dtype], x.device))], (values) => {
      if (x.size === 0) return copy(values, dtype);
      const scores = x.ndim === 0 ? reshape(values, [1]) : values;
      const result = axis === scores.ndim - 1 ? fused([scores], null) : softmaxAlong(scores, axis, isLog);
      return reshape(cast(result, dtype), x.shape);
    });
  });
}

/** eˣ over its sum along an axis, by default the last. Invalid entries are skipped, and stay invalid. */
export const softmax: (x: TensorLike, axis?: number) => Tensor = softmaxOp("softmax", false);
/** The logarithm of `softmax`, without its underflow. */
export const logSoftmax: (x: TensorLike, axis?: number) => Tensor = softmaxOp("logSoftmax", true);
