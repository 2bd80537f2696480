import { checkFlag, checkNumber, checkOptions } from "../../core/checks.js";
import { misuse } from "../../core/errors.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { greaterEqual } from "../../ops/binary.js";
import { elementwise } from "../../ops/elementwise.js";
import { type DrawOptions, streamOf } from "../../ops/generator.js";
import { asTensor } from "../../ops/operands.js";
import { draw } from "../../primitives/random.js";
import { Module } from "./module.js";

const thinned = elementwise({
  name: "dropout",
  domain: "inexact",
  conditions: 1,
  real: (stays, x, scale) => x.mul(stays.select(scale, 0)),
});

/** In training, zeroes each element with probability `p` and scales the others up to keep the mean. */
export function dropout(x: TensorLike, p: number, options: { training: boolean } & DrawOptions): Tensor {
  const source = asTensor("dropout", x);
  const { training, generator } = checkOptions("dropout", options, ["training", "generator"]);
  const stream = streamOf("dropout", generator);
  if (training === undefined) {
    throw misuse("dropout")`say whether it is training: dropout(x, p, { training: this.training })`;
  }
  if (checkNumber("dropout", "p", p, 0, 1) === 0 || !checkFlag("dropout", "training", training)) return source;
  return thinned(
    greaterEqual(draw(source.shape, "float32", source.device, stream), p),
    source,
    p < 1 ? 1 / (1 - p) : 0,
  );
}

/** `dropout` as a layer, which does nothing in evaluation mode. */
export class Dropout extends Module {
  constructor(readonly p = 0.5) {
    super();
    checkNumber("Dropout", "p", p, 0, 1);
  }

  /** Applies the layer. */
  forward(x: TensorLike): Tensor {
    return dropout(x, this.p, { training: this.training });
  }
}
