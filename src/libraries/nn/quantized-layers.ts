// The layers that `quantize` puts in the place of Linear and Embedding.
import { checkOptions } from "../../core/checks.js";
import { DTYPES, Kind } from "../../core/dtype.js";
import { misuse, quote } from "../../core/errors.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import type { Format } from "../../kernels/quantized/format.js";
import { add } from "../../ops/binary.js";
import { zeros } from "../../ops/creation.js";
import { refuseMask } from "../../ops/masks.js";
import { asIndices } from "../../ops/operands.js";
import { snapshot } from "../../ops/state.js";
import { Embedding } from "./embedding.js";
import { Linear, linear } from "./linear.js";
import { CONFIG } from "./members.js";
import { inputFor, Module } from "./module.js";
import { buffer } from "./parameter.js";
import {
  entriesOf,
  type QuantizedMatrix,
  quantizeWeight,
  type SharedPart,
  timesTranspose,
} from "./quantized-matrix.js";
import { quantizeTable } from "./quantized-table.js";

/** How weights are rounded. */
export interface QuantizationOptions {
  /** For each weight; 8 by default. */
  bits?: 4 | 8;
  /** How many neighbours in a row share a scale: a power of two from 8 up, and 32 by default. */
  groupSize?: number;
}

/** The format that options ask for. */
export function checkFormat(op: string, { bits = 8, groupSize = 32 }: QuantizationOptions): Format {
  if (bits !== 4 && bits !== 8) throw misuse(op)`bits must be 8 or 4, got ${quote(bits)}`;
  if (
    typeof groupSize !== "number" ||
    !Number.isInteger(Math.log2(groupSize)) ||
    groupSize < 8 ||
    groupSize > 2 ** 16
  ) {
    throw misuse(op)`groupSize must be a power of two from 8 to 65536, got ${quote(groupSize)}`;
  }
  return { bits, groupSize };
}

/** Rounds a weight, as a table or not. */
export function roundMatrix(op: string, weight: Tensor, format: Format, isTable: boolean): QuantizedMatrix {
  if (weight.ndim !== 2 || weight.size === 0 || DTYPES[weight.dtype].kind !== Kind.float) {
    throw misuse(op)`a weight must be a matrix of real floats, got ${weight}`;
  }
  return (isTable ? quantizeTable : quantizeWeight)(refuseMask(op, weight), format);
}

/** A layer whose weight is frozen and quantized. Its tensors are buffers, so it has no parameters. */
export abstract class QuantizedLayer extends Module {
  /** Int32 [rows, words]. A word holds consecutive codes of a row, the first in its lowest bits. */
  readonly codes: Tensor;
  /** [rows, groups]. A rounded weight is `scale × (code − 2^(bits − 1))`. */
  readonly scales: Tensor;
  /** For a large table of an embedding: what its rows share, which is not rounded to codes. */
  readonly shared: SharedPart | null;
  /** @internal Holds nothing, but follows `astype` and `to` as the weight did. */
  readonly blank: Tensor;
  /** @internal */
  declare readonly [CONFIG]: Format;

  /** @internal */
  constructor(layer: Linear | Embedding, format: Format, matrix: QuantizedMatrix) {
    super();
    const { shape, dtype, device } = layer.weight;
    [this.codes, this.scales, this.shared] = [matrix.codes, matrix.scales, matrix.shared];
    this.blank = buffer(zeros([0, shape[1]], { dtype, device }), { persistent: false });
    this[CONFIG] = format;
    this.training = layer.training;
  }

  /** For each weight. */
  get bits(): 4 | 8 {
    return this[CONFIG].bits;
  }

  /** How many neighbours in a row share a scale. */
  get groupSize(): number {
    return this[CONFIG].groupSize;
  }

  /** The rounded weights, in a new tensor of the layer's dtype each time. */
  get weight(): Tensor {
    return entriesOf(this, this[CONFIG], this.blank.shape[1], this.blank.dtype);
  }

  /** @internal */
  protected timesWeight(op: string, input: TensorLike): Tensor {
    const x = inputFor(op, input, this.blank);
    const columns = this.blank.shape[1];
    if (x.shape[x.ndim - 1] !== columns) throw misuse(op)`the last axis of the input ${x} must have length ${columns}`;
    return x.invalid ? linear(x, this.weight) : timesTranspose(x, this, this[CONFIG]);
  }
}

/**
 * A frozen `Linear` with weights of 8 or 4 bits. Gradients pass through it to its input.
 * @example const small = new nn.QuantizedLinear(new nn.Linear(512, 512), { bits: 4 });
 */
export class QuantizedLinear extends QuantizedLayer {
  readonly bias: Tensor | null;

  constructor(layer: Linear, options?: QuantizationOptions);
  /** @internal With the matrix of a layer that it is tied to. */
  constructor(layer: Linear, options: QuantizationOptions, matrix: QuantizedMatrix);
  constructor(layer: Linear, options?: QuantizationOptions, matrix?: QuantizedMatrix) {
    const op = "QuantizedLinear";
    if (!(layer instanceof Linear)) throw misuse(op)`expected the Linear to quantize, got ${quote(layer)}`;
    const format = checkFormat(op, checkOptions(op, options, ["bits", "groupSize"]));
    super(layer, format, matrix ?? roundMatrix(op, layer.weight, format, false));
    this.bias = layer.bias && snapshot(layer.bias);
  }

  /** Maps the last axis. */
  forward(x: TensorLike): Tensor {
    const y = this.timesWeight("QuantizedLinear", x);
    return this.bias ? add(y, this.bias) : y;
  }
}

/** A frozen `Embedding` with weights of 8 or 4 bits. */
export class QuantizedEmbedding extends QuantizedLayer {
  constructor(layer: Embedding, options?: QuantizationOptions);
  /** @internal With the matrix of a layer that it is tied to. */
  constructor(layer: Embedding, options: QuantizationOptions, matrix: QuantizedMatrix);
  constructor(layer: Embedding, options?: QuantizationOptions, matrix?: QuantizedMatrix) {
    const op = "QuantizedEmbedding";
    if (!(layer instanceof Embedding)) throw misuse(op)`expected the Embedding to quantize, got ${quote(layer)}`;
    const format = checkFormat(op, checkOptions(op, options, ["bits", "groupSize"]));
    super(layer, format, matrix ?? roundMatrix(op, layer.weight, format, true));
  }

  /** The rows for some ids. */
  forward(ids: TensorLike): Tensor {
    const { codes, blank } = this;
    const rows = asIndices(ids, { op: "embedding", length: codes.shape[0], wraps: false }, codes.device);
    return entriesOf(this, this[CONFIG], blank.shape[1], blank.dtype, rows);
  }

  /** The output layer that is tied to this one: the product of `x` with each row. */
  asLinear(x: TensorLike): Tensor {
    return this.timesWeight("asLinear", x);
  }
}
