// Softmax: a fused op along the last axis, and ordinary ops along any other.
import { fusedOp } from "../autodiff/fused.js";
import { strict } from "../core/calls.js";
import { inexactOf, isInexact } from "../core/dtype.js";
import { checkAxisOrLast } from "../core/shape.js";
import type { Tensor, TensorLike } from "../dispatch/tensor.js";
import type { Expr } from "../formulas/expr.js";
import { softmaxGradientKernel, softmaxKernel } from "../kernels/rows/softmax.js";
import { reshape, stopGradient } from "../primitives/layout.js";
import { cast, copy, mapper } from "../primitives/map.js";
import { formulaSum, reduce } from "../primitives/reduce.js";
import { mul } from "./binary.js";
import { skipping, underMasks } from "./masks.js";
import { asTensor, converted, refuseComplex, workingDtype } from "./operands.js";
import { computingDtype } from "./promotion.js";
import { log } from "./unary.js";

/** Of [x, shift]: the sum of exp(x − shift) along axes. */
export const sumOfShiftedExp = formulaSum("exp", (x: Expr, shift: Expr) => x.sub(shift).exp());

const shareOf = mapper("softmax", (x: Expr, shift: Expr, total: Expr) => x.sub(shift).exp().div(total));
const logShareOf = mapper("logSoftmax", (x: Expr, shift: Expr, logTotal: Expr) => x.sub(shift).sub(logTotal));

/** Softmax, or its logarithm, in ordinary ops. */
function softmaxAlong(scores: Tensor, axis: number, isLog: boolean): Tensor {
  const x = cast(scores, workingDtype(scores.dtype));
  const shift = reduce("max", stopGradient(x), [axis]);
  const total = sumOfShiftedExp([x, shift], [axis]);
  return cast(isLog ? logShareOf([x, shift, log(total)]) : shareOf([x, shift, total]), scores.dtype);
}

const softmaxSlope = mapper("softmax gradient", (dy: Expr, y: Expr, total: Expr) => dy.sub(total).mul(y));
const logSoftmaxSlope = mapper("logSoftmax gradient", (dy: Expr, y: Expr, total: Expr) => dy.sub(y.exp().mul(total)));

const ofRows = (
  name: "softmax" | "logSoftmax",
  isLog: boolean,
): ((inputs: readonly Tensor[], params: null) => Tensor) =>
  fusedOp(name, {
    composite: ([x]) => softmaxAlong(x, x.ndim - 1, isLog),
    takes: isInexact,
    infer: ([x]) => [x],
    forward: ([x], [y]) => softmaxKernel(isLog, x, y),
    gradientFromResult(cotangent, result) {
      const [dy, y] = [cotangent, result].map((x) => cast(x, workingDtype(x.dtype)));
      const total = reduce("sum", isLog ? dy : mul(dy, y), [y.ndim - 1]);
      return cast((isLog ? logSoftmaxSlope : softmaxSlope)([dy, y, total]), result.dtype);
    },
    backward: ({ dy, outputs: [y] }, [dx]) => dx && softmaxGradientKernel(isLog, dy, y, dx),
  });

function softmaxOp(op: "softmax" | "logSoftmax", isLog: boolean): (x: TensorLike, axis?: number) => Tensor {
  const fused = ofRows(op, isLog);
  return strict(op, (given, givenAxis) => {
    const x = refuseComplex(op, asTensor(op, given));
    const axis = checkAxisOrLast(op, givenAxis, x, x.ndim || 1);
    const dtype = inexactOf(x.dtype);
    const floats = isInexact(x.dtype) ? x : converted(x, computingDtype(dtype, [x.dtype], x.device));
    return underMasks(skipping(-Infinity), [floats], (values) => {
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
