// Activations, as functions and as layers.
import { strict } from "../../core/calls.js";
import { checkChoice, checkInteger, checkNumber, checkOptions } from "../../core/checks.js";
import { misuse } from "../../core/errors.js";
import { checkAxis } from "../../core/shape.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { binary, elementwise, type UnaryOp, unary } from "../../ops/elementwise.js";
import { split } from "../../ops/joining.js";
import { asTensor } from "../../ops/operands.js";
import { softmax } from "../../ops/softmax.js";
import { relu, sigmoid, tanh } from "../../ops/unary.js";
import { FunctionLayer } from "./function-layer.js";

const GELUS = {
  none: unary("gelu", "inexact", (x) => x.mul(x.call("normalCdf"))),
  // (1 + tanh z) / 2 is the sigmoid of 2z.
  tanh: unary("gelu", "inexact", (x) => {
    const cubic = x.square().mul(0.044715).add(1).mul(x);
    return x.mul(cubic.mul(Math.sqrt(8 / Math.PI)).call("sigmoid"));
  }),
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

/** x where it is positive, else x times the slope (0.01). */
export const leakyRelu = /* @__PURE__ */ strict(
  "leakyRelu",
  (x: TensorLike, slope?: number): Tensor => leaky(x, checkNumber("leakyRelu", "slope", slope ?? 0.01)),
);

/** x held between 0 and 6. */
export const relu6: UnaryOp = /* @__PURE__ */ unary("relu6", "numeric", (x) =>
  x.lessEqual(0).select(0, x.greaterEqual(6).select(6, x)),
);

const exponentialUnit = /* @__PURE__ */ elementwise({
  name: "elu",
  domain: "inexact",
  real: (x, alpha) => x.greater(0).select(x, x.greater(0).select(0, x).call("expm1").mul(alpha)),
});

/** x where it is positive, else `alpha` (1) times (exp(x) − 1). */
export const elu = /* @__PURE__ */ strict(
  "elu",
  (x: TensorLike, alpha?: number): Tensor => exponentialUnit(x, checkNumber("elu", "alpha", alpha ?? 1)),
);

/** x times the tanh of its softplus. */
export const mish: UnaryOp = /* @__PURE__ */ unary("mish", "inexact", (x) => {
  // With e = exp(x) that tanh is e(e + 2) / (e(e + 2) + 2), which rounds to 1 long before x is 20.
  const e = x.greater(20).select(20, x).exp();
  const n = e.mul(e.add(2));
  return x.mul(n.div(n.add(2)));
});

/** x × relu6(x + 3) / 6. */
export const hardswish: UnaryOp = /* @__PURE__ */ unary("hardswish", "inexact", (x) =>
  x.lessEqual(-3).select(0, x.greaterEqual(3).select(x, x.mul(x.add(3)).mul(1 / 6))),
);

const gated = /* @__PURE__ */ binary("glu", "inexact", (x, gate) => x.mul(gate.call("sigmoid")));

/** The first half along an axis (the last), times the sigmoid of the second half. */
export const glu = /* @__PURE__ */ strict("glu", (x: TensorLike, axis?: number): Tensor => {
  const source = asTensor("glu", x);
  const along = checkAxis("glu", axis ?? -1, source);
  if (source.shape[along] % 2 !== 0) {
    throw misuse("glu")`axis ${along} of ${source} must have an even length`;
  }
  const [values, gates] = split(source, 2, along);
  return gated(values, gates);
});

/** A layer that returns its input, to stand in for one that is left out. */
export class Identity extends FunctionLayer {
  constructor() {
    super((x) => asTensor("Identity", x));
  }
}

/** `relu` as a layer. */
export class ReLU extends FunctionLayer {
  constructor() {
    super(relu, "relu");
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

/** `relu6` as a layer. */
export class ReLU6 extends FunctionLayer {
  constructor() {
    super(relu6);
  }
}

/** `elu` as a layer. */
export class ELU extends FunctionLayer {
  constructor(alpha = 1) {
    checkNumber("ELU", "alpha", alpha);
    super((x) => elu(x, alpha));
  }
}

/** `mish` as a layer. */
export class Mish extends FunctionLayer {
  constructor() {
    super(mish);
  }
}

/** `hardswish` as a layer. */
export class Hardswish extends FunctionLayer {
  constructor() {
    super(hardswish);
  }
}

/** `glu` as a layer. */
export class GLU extends FunctionLayer {
  constructor(axis = -1) {
    checkInteger("GLU", "axis", axis);
    super((x) => glu(x, axis));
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
