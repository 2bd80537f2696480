import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import type { UnaryOp } from "../../ops/elementwise.js";
import { Module } from "./module.js";

/** A layer that has no parameters and applies a function. */
export abstract class FunctionLayer extends Module {
  readonly #apply: UnaryOp;

  /** @internal */
  protected constructor(apply: UnaryOp) {
    super();
    this.#apply = apply;
  }

  /** Applies the layer. */
  forward(x: TensorLike): Tensor {
    return this.#apply(x);
  }
}
