import { checkFlag, checkNumber, checkOptions } from "../../core/checks.js";
import { misuse } from "../../core/errors.js";
import type { Shape } from "../../core/shape.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { greaterEqual } from "../../ops/binary.js";
import { elementwise } from "../../ops/elementwise.js";
import { type DrawOptions, streamOf } from "../../ops/generator.js";
import { asTensor } from "../../ops/operands.js";
import { draw, type Stream } from "../../primitives/random.js";
import { Module } from "./module.js";

const scaledOrDropped = elementwise({
  name: "dropout",
  domain: "inexact",
  conditions: 1,
  real: (stays, x, scale) => x.mul(stays.select(scale, 0)),
});

/** Drops the entries whose draws are below `p`. */
export const droppedWhere = (x: Tensor, draws: Tensor, p: number): Tensor =>
  scaledOrDropped(greaterEqual(draws, p), x, p < 1 ? 1 / (1 - p) : 0);

/** Makes one draw for each entry of `shape`, which broadcasts to that of `x`. */
const dropped = (x: Tensor, p: number, shape: Shape, stream?: Stream): Tensor =>
  droppedWhere(x, draw(shape, "float32", x.device, stream), p);

/** In training, zeroes each element with probability `p` and scales the others up to keep the mean. */
export function dropout(x: TensorLike, p: number, options: { training: boolean } & DrawOptions): Tensor {
  const source = asTensor("dropout", x);
  const { training, generator } = checkOptions("dropout", options, ["training", "generator"]);
  const stream = streamOf("dropout", generator);
  if (training === undefined) {
    throw misuse("dropout")`say whether it is training: dropout(x, p, { training: this.training })`;
  }
  if (checkNumber("dropout", "p", p, 0, 1) === 0 || !checkFlag("dropout", "training", training)) return source;
  return dropped(source, p, source.shape, stream);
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

/** Dropout of whole channels of [batch, channels, height, width], or of that without the batch. */
export class Dropout2d extends Module {
  constructor(readonly p = 0.5) {
    super();
    checkNumber("Dropout2d", "p", p, 0, 1);
  }

  /** Applies the layer. */
  forward(input: TensorLike): Tensor {
    const x = asTensor("Dropout2d", input);
    if (x.ndim !== 3 && x.ndim !== 4) {
      throw misuse("Dropout2d")`expected [batch, channels, height, width], or that without the batch, got ${x}`;
    }
    return this.training && this.p > 0 ? dropped(x, this.p, [...x.shape.slice(0, -2), 1, 1]) : x;
  }
}
