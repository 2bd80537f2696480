// Activations, as functions and as layers.
import { checkChoice, checkInteger, checkNumber, checkOptions } from "../../core/checks.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { elementwise, type UnaryOp, unary } from "../../ops/elementwise.js";
import { softmax } from "../../ops/softmax.js";
import { relu, sigmoid, tanh } from "../../ops/unary.js";
import { FunctionLayer } from "./function-layer.js";

const GELUS = {
  none: unary("gelu", "inexact", (x) => x.mul(x.call("normalCdf"))),
  tanh: unary("gelu", "inexact", (x) =>
    x.mul(
      x
        .square()
        .mul(0.044715)
        .add(1)
        .mul(x)
        .mul(Math.sqrt(8 / Math.PI))
        .call("sigmoid"),
    ),
  ),
};

/** The options of `gelu`. */
export interface GeluOptions {
  /** "tanh" for GPT-2's approximation; "none" by default. */
  approximate?: "none" | "tanh";
}

function geluFor(op: string, options?: GeluOptions): UnaryOp {
  const { approximate = "none" } = checkOptions(op, options, ["approximate"]);
  return GELUS[checkChoice(op, "approximate", approximate, ["none", "tanh"])];
}

/** x times the normal distribution's share below x. */
export const gelu = (x: TensorLike, options?: GeluOptions): Tensor => geluFor("gelu", options)(x);

/** x times its sigmoid. */
export const silu: UnaryOp = unary("silu", "inexact", (x) => x.mul(x.call("sigmoid")));

const softened = elementwise({
  name: "softplus",
  domain: "inexact",
  real: (x, beta, threshold) => x.mul(beta).greater(threshold).select(x, x.mul(beta).call("logaddexp", 0).div(beta)),
});

/** ln(1 + exp(beta × x)) / beta, which is x itself once beta × x is above the threshold (20). */
export function softplus(x: TensorLike, options?: { beta?: number; threshold?: number }): Tensor {
  const { beta = 1, threshold = 20 } = checkOptions("softplus", options, ["beta", "threshold"]);
  return softened(x, checkNumber("softplus", "beta", beta), checkNumber("softplus", "threshold", threshold));
}

const leaky = elementwise({
  name: "leakyRelu",
  domain: "inexact",
  real: (x, slope) => x.greater(0).select(x, x.mul(slope)),
});

/** x where it is positive, else x times the slope. */
export const leakyRelu = (x: TensorLike, slope = 0.01): Tensor => leaky(x, checkNumber("leakyRelu", "slope", slope));

/** `relu` as a layer. */
export class ReLU extends FunctionLayer {
  constructor() {
    super(relu);
  }
}

/** `gelu` as a layer. */
export class GELU extends FunctionLayer {
  constructor(options?: GeluOptions) {
    super(geluFor("GELU", options));
  }
}

/** `silu` as a layer. */
export class SiLU extends FunctionLayer {
  constructor() {
    super(silu);
  }
}

/** `leakyRelu` as a layer. */
export class LeakyReLU extends FunctionLayer {
  constructor(slope = 0.01) {
    checkNumber("LeakyReLU", "slope", slope);
    super((x) => leakyRelu(x, slope));
  }
}

/** `sigmoid` as a layer. */
export class Sigmoid extends FunctionLayer {
  constructor() {
    super(sigmoid);
  }
}

/** `tanh` as a layer. */
export class Tanh extends FunctionLayer {
  constructor() {
    super(tanh);
  }
}

/** `softmax` as a layer. */
export class Softmax extends FunctionLayer {
  constructor(axis = -1) {
    checkInteger("Softmax", "axis", axis);
    super((x) => softmax(x, axis));
  }
}
