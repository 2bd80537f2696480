// Functions of a square matrix: its powers and its exponential.
import { strict } from "../../core/calls.js";
import { checkInteger } from "../../core/checks.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { zerosLike } from "../../ops/creation.js";
import { concatenate } from "../../ops/joining.js";
import { asTensor } from "../../ops/operands.js";
import { eye } from "../../ops/ranges.js";
import { adjoint, scaleOf, sizesOf } from "./algebra.js";
import { exponentiate } from "./kernels/exponential.js";
import { checkMatrix, onMatrix } from "./operands.js";
import { factorization } from "./stacks.js";
import { inverseOf } from "./systems.js";

/** By repeated squaring, for an exponent from 1 up. */
function raised(a: Tensor, exponent: number): Tensor {
  if (exponent === 1) return a;
  const even = raised(a.matmul(a), Math.floor(exponent / 2));
  return exponent % 2 === 0 ? even : even.matmul(a);
}

/** A matrix multiplied by itself `n` times, or for a negative `n` its inverse. Integers stay integers unless it is negative. */
export const matrixPower = /* @__PURE__ */ strict("matrixPower", (a: TensorLike, n: number): Tensor => {
  const op = "matrixPower";
  if (checkInteger(op, "n", n) < 0) return onMatrix(op, a, "square", (x) => [raised(inverseOf(op, x), -n)])[0];
  const x = checkMatrix(op, asTensor(op, a), "square");
  if (n > 1) return raised(x, n);
  return (n === 1 ? x : eye(sizesOf(x)[0], { dtype: x.dtype, device: x.device }).broadcastTo(x.shape)).clone();
});

/** The derivative of the exponential at `a` in a direction. It is a corner of the exponential of [[a, e], [0, a]]. */
function derivativeOf(a: Tensor, direction: Tensor): Tensor {
  if (a.size === 0) return direction;
  const [n] = sizesOf(a);
  // A long direction would make the larger matrix take needless squarings.
  const scale = scaleOf(direction);
  const blocks = concatenate([concatenate([a, direction.div(scale)], -1), concatenate([zerosLike(a), a], -1)], -2);
  return exponentiating([blocks], null)[0].get("...", `:${n}`, `${n}:`).mul(scale);
}

const exponentiating = /* @__PURE__ */ factorization("expm", {
  outputs: ([shape]) => [{ shape }],
  compute: ([a], [result]) => exponentiate(a, result),
  tangent: ([da], { inputs: [a] }) => [derivativeOf(a, da)],
  gradient: ([dy], { inputs: [a] }) => [derivativeOf(adjoint(a), dy as Tensor)],
});

/** The matrix exponential, I + a + a² / 2 + …. */
export const expm = /* @__PURE__ */ strict(
  "expm",
  (a: TensorLike): Tensor => onMatrix("expm", a, "square", (x) => exponentiating([x], null))[0],
);
