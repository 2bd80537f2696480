import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import type { UnaryOp } from "../../ops/elementwise.js";
import { CONFIG } from "./members.js";
import { Module } from "./module.js";

/** A layer that has no parameters and applies a function. */
export abstract class FunctionLayer extends Module {
  /** @internal */
  declare readonly [CONFIG]: { readonly apply: UnaryOp };

  /** @internal */
  protected constructor(apply: UnaryOp) {
    super();
    this[CONFIG] = { apply };
  }

  /** Applies the layer. */
  forward(x: TensorLike): Tensor {
    return this[CONFIG].apply(x);
  }
}
