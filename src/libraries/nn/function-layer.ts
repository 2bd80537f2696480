import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import type { UnaryOp } from "../../ops/elementwise.js";
import { CONFIG } from "./members.js";
import { Module } from "./module.js";

/** The functions that may change places: the largest of rectified entries is the rectified largest. */
export type Kind = "relu" | "max pooling";

/** A layer that has no parameters and applies a function. */
export abstract class FunctionLayer extends Module {
  /** @internal */
  declare readonly [CONFIG]: { readonly apply: UnaryOp; readonly kind?: Kind };

  /** @internal */
  protected constructor(apply: UnaryOp, kind?: Kind) {
    super();
    this[CONFIG] = { apply, kind };
  }

  /** Applies the layer. */
  forward(x: TensorLike): Tensor {
    return this[CONFIG].apply(x);
  }
}

/** Whether a layer applies such a function, and has no hook or `forward` of the program's. */
export const isOfKind = (layer: unknown, kind: Kind): boolean =>
  layer instanceof FunctionLayer && layer.forward === FunctionLayer.prototype.forward && layer[CONFIG].kind === kind;
