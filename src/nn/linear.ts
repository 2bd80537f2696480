// Linear maps and tables.
import { checkFlag, checkInteger, checkOptions } from "../core/checks.js";
import { isLaneType } from "../core/dtype.js";
import { misuse } from "../core/errors.js";
import { sameShape, sizeOf } from "../core/shape.js";
import type { Tensor, TensorLike } from "../dispatch/tensor.js";
import { add, equal } from "../ops/binary.js";
import type { Leaf } from "../ops/gradients.js";
import { rearranged, shielded } from "../ops/masks.js";
import { asIndices, asTensor, deviceAmong, promoted } from "../ops/operands.js";
import { matmul } from "../ops/products.js";
import { randn } from "../ops/random.js";
import { takeChecked } from "../ops/take.js";
import { reshape, swapLast } from "../primitives/layout.js";
import { cast } from "../primitives/map.js";
import { product } from "../primitives/matmul.js";
import { iota } from "../primitives/sequences.js";
import { inputFor, Module } from "./module.js";
import { parameter, uniformParameter } from "./parameter.js";

/** `x` times the transpose of the weight [outputs, inputs], plus the bias. */
export function linear(input: TensorLike, weight: TensorLike, bias?: TensorLike | null): Tensor {
  const operands = promoted("linear", bias === undefined || bias === null ? [input, weight] : [input, weight, bias]);
  const [x, w, b] = operands;
  if (w.ndim !== 2 || x.shape[x.ndim - 1] !== w.shape[1])
    throw misuse("linear")`the last axis of the input ${x} must match the second of the weight ${w}`;
  if (b && !sameShape(b.shape, [w.shape[0]]))
    throw misuse("linear")`the bias ${b} must have an entry for each row of the weight ${w}`;
  if (!isLaneType(x.dtype) || operands.some((operand) => operand.invalid)) {
    const y = matmul(x, rearranged(w, swapLast));
    return b ? add(y, b) : y;
  }
  const rows = x.shape.slice(0, -1);
  return reshape(product(reshape(x, [sizeOf(rows), w.shape[1]]), swapLast(w), b), [...rows, w.shape[0]]);
}

/** `linear` as a layer. */
export class Linear extends Module {
  weight: Leaf;
  bias: Leaf | null;

  constructor(inFeatures: number, outFeatures: number, options?: { bias?: boolean }) {
    super();
    const shape = [
      checkInteger("Linear", "outFeatures", outFeatures, 1),
      checkInteger("Linear", "inFeatures", inFeatures, 1),
    ];
    const hasBias = checkFlag("Linear", "bias", checkOptions("Linear", options, ["bias"]).bias, true);
    this.weight = uniformParameter(shape, inFeatures ** -0.5);
    this.bias = hasBias ? uniformParameter([outFeatures], inFeatures ** -0.5) : null;
  }

  /** Maps the last axis. */
  forward(x: TensorLike): Tensor {
    return linear(inputFor("Linear", x, this.weight), this.weight, this.bias);
  }
}

/** The options of `embedding`. */
export interface EmbeddingOptions {
  /** A row that gets no gradient. A layer starts it at zeros. */
  paddingIdx?: number;
}

function paddingOf(op: string, options: EmbeddingOptions | undefined, rows: number): number | null {
  const { paddingIdx } = checkOptions(op, options, ["paddingIdx"]);
  if (paddingIdx === undefined) return null;
  if (checkInteger(op, "paddingIdx", paddingIdx, -rows) >= rows)
    throw misuse(op)`paddingIdx ${paddingIdx} is not among ${rows} rows`;
  return (paddingIdx + rows) % rows;
}

/** The rows of a table for some ids. */
export function embedding(ids: TensorLike, weight: TensorLike, options?: EmbeddingOptions): Tensor {
  const table = asTensor("embedding", weight, deviceAmong([ids]));
  if (table.ndim !== 2) throw misuse("embedding")`the weight must be a matrix, got ${table}. The ids come first.`;
  const padding = paddingOf("embedding", options, table.shape[0]);
  const rows = asIndices(ids, { op: "embedding", length: table.shape[0], wraps: false }, table.device);
  return rearranged(table, (y) => {
    const taken = takeChecked(y, rows, 0);
    return padding === null ? taken : shielded(taken, reshape(equal(rows, padding), [...rows.shape, 1]));
  });
}

/** `embedding` as a layer. */
export class Embedding extends Module {
  weight: Leaf;
  readonly #options: EmbeddingOptions | undefined;

  constructor(count: number, width: number, options?: EmbeddingOptions) {
    super();
    const values = randn([checkInteger("Embedding", "count", count, 1), checkInteger("Embedding", "width", width, 1)]);
    const paddingIdx = paddingOf("Embedding", options, count);
    this.weight = parameter(paddingIdx === null ? values : values.set(0, paddingIdx));
    this.#options = paddingIdx === null ? undefined : { paddingIdx };
  }

  /** The rows for some ids. */
  forward(ids: TensorLike): Tensor {
    return embedding(ids, this.weight, this.#options);
  }
}

/** Int32 vectors of length `n` with a 1 at each id. */
export function oneHot(ids: TensorLike, n: number): Tensor {
  const places = asIndices(
    ids,
    { op: "oneHot", length: checkInteger("oneHot", "n", n, 1), wraps: false },
    deviceAmong([ids]),
  );
  return cast(equal(reshape(places, [...places.shape, 1]), iota(n, places.device)), "int32");
}
