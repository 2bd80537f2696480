import { context } from "../../context.js";
import { misuse, quote } from "../../core/errors.js";
import { broadcastsTo } from "../../core/shape.js";
import { isRecorded, mayBeDifferentiated } from "../../dispatch/no-grad.js";
import type { Derivatives } from "../../dispatch/primitive.js";
import { Tensor } from "../../dispatch/tensor.js";
import { filledWith, masked } from "../../ops/masks.js";
import { attach } from "./attach.js";
import "../../ops/methods.js";
import { replaceWhere } from "../../primitives/arithmetic.js";
import { stopGradient } from "../../primitives/layout.js";
import { flattenTree } from "../../transforms/tree.js";

function checkGradients(name: string, returned: unknown, args: readonly Tensor[]): Derivatives {
  const gradients: unknown[] = Array.isArray(returned) ? returned : [returned];
  if (gradients.length !== args.length && gradients.length !== 1) {
    throw misuse(name)`backward must return a gradient for each of ${args.length} tensor arguments, got
      ${quote(returned)}`;
  }
  return args.map((x, i) => {
    const gradient = gradients[i];
    if (gradient === null || (gradient === undefined && !isRecorded(x) && !x.variable)) return null;
    if (!(gradient instanceof Tensor) || !broadcastsTo(x.shape, gradient.shape)) {
      throw misuse(name)`backward must return a gradient like its argument ${x}, or null, got ${quote(gradient)}`;
    }
    const values = filledWith(gradient, 0);
    return x.invalid ? replaceWhere(values, x.invalid, 0) : values;
  });
}

/**
 * An operation as a class. With a `backward` of its own, that replaces differentiating through `forward`.
 * @example
 * class StraightThrough extends Op {
 *   forward(x: pb.Tensor) { return x.round(); }
 *   backward(grad: pb.Tensor) { return grad; }
 * }
 * new StraightThrough().call(x);
 */
export abstract class Op {
  /** Computes the result: a tensor, or an array of them. It may keep on `this` what `backward` needs. */
  abstract forward(...args: never[]): unknown;

  /** The gradient of the first tensor argument, or of each, from that of result number `index`. */
  backward?(grad: Tensor, index: number): Tensor | readonly (Tensor | null)[];

  /** Applies the op. It works on a shallow copy of this instance, so one instance may be used many times in a graph. */
  call(...args: Parameters<this["forward"]>): ReturnType<this["forward"]> {
    if (context.watcher) for (const key of Object.keys(this)) context.watcher.guard(() => Reflect.get(this, key));
    const own: Op = Object.create(Object.getPrototypeOf(this), Object.getOwnPropertyDescriptors(this));
    const returned = own.forward(...args);
    const { name } = this.constructor;
    const inputs = flattenTree(name, args).tensors;
    if (!own.backward || !inputs.some(mayBeDifferentiated)) return returned as ReturnType<this["forward"]>;
    const { tensors, rebuild } = flattenTree(name, returned);
    const results = tensors.map((y, index) => {
      const pull = (cotangent: Tensor): Derivatives => checkGradients(name, own.backward?.(cotangent, index), inputs);
      return masked(attach(name, stopGradient(y), inputs, pull), y.invalid);
    });
    return rebuild(results) as ReturnType<this["forward"]>;
  }
}

// TypeScript makes a subclass write `forward`. This is for those in JavaScript.
Object.defineProperty(Op.prototype, "forward", {
  value(this: Op): never {
    throw misuse(this.constructor.name)`forward is not implemented. A subclass of Op must define it.`;
  },
  writable: true,
  configurable: true,
});
