// Whole matrices of derivatives, from one batched backward pass for each result.
import { isComplex, isInexact } from "../core/dtype.js";
import { misuse } from "../core/errors.js";
import type { Tensor } from "../dispatch/tensor.js";
import { eye } from "../ops/ranges.js";
import { zerosFor } from "../primitives/constants.js";
import { reshape } from "../primitives/layout.js";
import type { AnyFunction } from "./differentiate.js";
import { type Argnums, type Derivative, withPullback } from "./grad.js";
import { flattenTree, type MapTree } from "./tree.js";
import { vmap } from "./vmap.js";

function jacobianOf(op: string, f: AnyFunction, options?: { argnums?: Argnums }): (...args: unknown[]) => unknown {
  const run = withPullback(op, f, options);
  return (...args) => {
    const [value, pullback] = run(args);
    const results = flattenTree(op, value);
    const blocks = results.tensors.map((y, index) => {
      const { dtype, device, shape, size } = y;
      if (!isInexact(dtype) || isComplex(dtype)) {
        throw misuse(op)`the function must return real floats, got ${y}. Return its real() and imag().`;
      }
      const rowFor = (unit: Tensor): unknown =>
        pullback(results.rebuild(results.tensors.map((other, i) => (i === index ? unit : zerosFor(other, device)))));
      const rows = flattenTree(
        op,
        vmap(rowFor, { randomness: "same" })(reshape(eye(size, { dtype, device }), [size, ...shape])),
      );
      return rows.rebuild(rows.tensors.map((block) => reshape(block, [...shape, ...block.shape.slice(1)])));
    });
    return results.rebuild(blocks);
  };
}

/**
 * A function that gives the derivative of each entry of `f`'s result by each entry of an argument. The result's axes
 * come first.
 */
export function jacobian<Args extends unknown[] = Tensor[], Result = Tensor, const Chosen extends Argnums = 0>(
  f: (...args: Args) => Result,
  options?: { argnums?: Chosen },
): (...args: Args) => MapTree<Result, Derivative<Args, Chosen>> {
  return jacobianOf("jacobian", f, options) as never;
}

/** A function that gives the second derivatives of `f`: the Jacobian of its Jacobian. */
export function hessian<Args extends unknown[] = Tensor[], const Chosen extends Argnums = 0>(
  f: (...args: Args) => Tensor,
  options?: { argnums?: Chosen },
): (...args: Args) => MapTree<Derivative<Args, Chosen>, Derivative<Args, Chosen>> {
  return jacobianOf("hessian", jacobianOf("hessian", f, options), options) as never;
}
