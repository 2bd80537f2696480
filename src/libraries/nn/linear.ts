import { strict } from "../../core/calls.js";
import { checkFlag, checkInteger, checkOptions } from "../../core/checks.js";
import { promote } from "../../core/dtype.js";
import { misuse } from "../../core/errors.js";
import { sameShape, sizeOf } from "../../core/shape.js";
import type { Leaf, Tensor, TensorLike } from "../../dispatch/tensor.js";
import { add } from "../../ops/binary.js";
import { rearranged } from "../../ops/masks.js";
import { converted } from "../../ops/operands.js";
import { asFactors, matmul } from "../../ops/products.js";
import { reshape, swapLast } from "../../primitives/layout.js";
import { product } from "../../primitives/matmul.js";
import { inputFor, Module } from "./module.js";
import { type DtypeOption, layerDtype, uniformParameter } from "./parameter.js";

/** `x` times the transpose of the weight [outputs, inputs], plus the bias. */
export const linear = /* @__PURE__ */ strict(
  "linear",
  (input: TensorLike, weight: TensorLike, bias?: TensorLike | null): Tensor => {
    const operands = asFactors("linear", bias === undefined || bias === null ? [input, weight] : [input, weight, bias]);
    const [x, w, b] = operands;
    if (w.ndim !== 2 || x.shape[x.ndim - 1] !== w.shape[1]) {
      throw misuse("linear")`the last axis of the input ${x} must match the second of the weight ${w}`;
    }
    if (b && !sameShape(b.shape, [w.shape[0]])) {
      throw misuse("linear")`the bias ${b} must have an entry for each row of the weight ${w}`;
    }
    const dtype = operands.map((operand) => operand.dtype).reduce(promote);
    if (promote(x.dtype, w.dtype) !== dtype) return linear(converted(x, dtype), w, b);
    if (dtype === "bool" || operands.some((operand) => operand.invalid)) {
      const y = matmul(x, rearranged(w, swapLast));
      return b ? add(y, b) : y;
    }
    const rows = x.shape.slice(0, -1);
    const y = product(reshape(x, [sizeOf(rows), w.shape[1]]), swapLast(w), b && converted(b, dtype));
    return reshape(y, [...rows, w.shape[0]]);
  },
);

/** `linear` as a layer. */
export class Linear extends Module {
  weight: Leaf;
  bias: Leaf | null;

  constructor(inFeatures: number, outFeatures: number, options?: { bias?: boolean } & DtypeOption) {
    super();
    const shape = [
      checkInteger("Linear", "outFeatures", outFeatures, 1),
      checkInteger("Linear", "inFeatures", inFeatures, 1),
    ];
    const checked = checkOptions("Linear", options, ["bias", "dtype"]);
    const [hasBias, dtype] = [checkFlag("Linear", "bias", checked.bias, true), layerDtype("Linear", checked.dtype)];
    this.weight = uniformParameter(shape, inFeatures ** -0.5, dtype);
    this.bias = hasBias ? uniformParameter([outFeatures], inFeatures ** -0.5, dtype) : null;
  }

  /** Maps the last axis. */
  forward(x: TensorLike): Tensor {
    return linear(inputFor("Linear", x, this.weight), this.weight, this.bias);
  }
}
