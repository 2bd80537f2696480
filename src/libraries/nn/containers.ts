import { checkInteger } from "../../core/checks.js";
import { misuse, quote } from "../../core/errors.js";
import { checkAxis, sizeOf } from "../../core/shape.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { asTensor } from "../../ops/operands.js";
import { reshape } from "../../ops/shape.js";
import { FunctionLayer, isOfKind } from "./function-layer.js";
import { MEMBERS } from "./members.js";
import { Module } from "./module.js";

/** Anything that turns one tensor into another. */
export interface Layer {
  forward(x: Tensor): Tensor;
}

/**
 * Layers applied one after another. Their keys are their places, as in PyTorch.
 * @example new nn.Sequential(new nn.Linear(784, 128), new nn.ReLU(), new nn.Linear(128, 10))
 */
export class Sequential extends Module {
  /** They are read as modules, though any `Layer` may be put in. */
  readonly layers: (Layer & Module)[] & Layer[];

  constructor(...layers: Layer[]) {
    super();
    const misfit = layers.findIndex((layer) => typeof layer?.forward !== "function");
    if (misfit >= 0) {
      throw misuse("Sequential")`each argument must be a layer, such as new nn.ReLU(), got ${quote(layers[misfit])}`;
    }
    this.layers = layers as (Layer & Module)[];
  }

  /** @internal */
  override [MEMBERS](): [string, unknown][] {
    return [...Object.entries(this.layers), ...super[MEMBERS]().filter(([key]) => key !== "layers")];
  }

  /** Applies each layer in turn. */
  forward(x: TensorLike): Tensor {
    let y = x as Tensor;
    const { layers } = this;
    for (let i = 0; i < layers.length; i++) {
      // Pooling first gives the same values and gradients, and leaves ReLU a fraction of the entries.
      if (isOfKind(layers[i], "relu") && isOfKind(layers[i + 1], "max pooling")) {
        const rectify = layers[i++];
        y = rectify.forward(layers[i].forward(y));
      } else y = layers[i].forward(y);
    }
    return y;
  }
}

/** Joins the axes from `start` to `end` into one. By default that is all but the batch axis. */
export class Flatten extends FunctionLayer {
  constructor(start = 1, end = -1) {
    for (const axis of [start, end]) checkInteger("Flatten", "an axis", axis);
    super((given) => {
      const x = asTensor("Flatten", given);
      const [first, last] = [start, end].map((axis) => checkAxis("Flatten", axis, x));
      if (first > last) throw misuse("Flatten")`axis ${start} of ${x} comes after axis ${end}`;
      return reshape(x, x.shape.toSpliced(first, last - first + 1, sizeOf(x.shape.slice(first, last + 1))));
    });
  }
}
