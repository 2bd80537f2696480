// From ids to vectors.
import { strict } from "../../core/calls.js";
import { checkInteger, checkOptions } from "../../core/checks.js";
import { misuse } from "../../core/errors.js";
import type { Leaf, Tensor, TensorLike } from "../../dispatch/tensor.js";
import { equal } from "../../ops/binary.js";
import { rearranged, stopGradientWhere } from "../../ops/masks.js";
import { asIndices, asTensor, deviceAmong } from "../../ops/operands.js";
import { randn } from "../../ops/random.js";
import { takeChecked } from "../../primitives/indexing.js";
import { reshape } from "../../primitives/layout.js";
import { cast } from "../../primitives/map.js";
import { iota } from "../../primitives/sequences.js";
import { linear } from "./linear.js";
import { CONFIG } from "./members.js";
import { inputFor, Module } from "./module.js";
import { type DtypeOption, initialParameter, layerDtype } from "./parameter.js";

/** The options of `embedding`. */
export interface EmbeddingOptions {
  /** A row that gets no gradient. A layer starts it at zeros. */
  paddingIdx?: number;
}

function paddingOf(op: string, options: EmbeddingOptions | undefined, rows: number): number | null {
  const { paddingIdx } = checkOptions(op, options, ["paddingIdx"]);
  if (paddingIdx === undefined) return null;
  if (checkInteger(op, "paddingIdx", paddingIdx, -rows) >= rows) {
    throw misuse(op)`paddingIdx ${paddingIdx} is not among ${rows} rows`;
  }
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
    return padding === null ? taken : stopGradientWhere(taken, reshape(equal(rows, padding), [...rows.shape, 1]));
  });
}

/** `embedding` as a layer. */
export class Embedding extends Module {
  weight: Leaf;
  /** @internal */
  declare readonly [CONFIG]: EmbeddingOptions;

  constructor(count: number, width: number, options?: EmbeddingOptions & DtypeOption) {
    super();
    const shape = [checkInteger("Embedding", "count", count, 1), checkInteger("Embedding", "width", width, 1)];
    const { dtype, ...others } = checkOptions("Embedding", options, ["paddingIdx", "dtype"]);
    const paddingIdx = paddingOf("Embedding", others, count);
    this.weight = initialParameter(shape, layerDtype("Embedding", dtype), () =>
      paddingIdx === null ? randn(shape) : randn(shape).set(0, paddingIdx),
    );
    this[CONFIG] = paddingIdx === null ? {} : { paddingIdx };
  }

  /** The rows for some ids. */
  forward(ids: TensorLike): Tensor {
    return embedding(ids, this.weight, this[CONFIG]);
  }

  /** The output layer that is tied to this one: the product of `x` with each row. */
  asLinear(x: TensorLike): Tensor {
    return linear(inputFor("asLinear", x, this.weight), this.weight);
  }
}

/** Int32 vectors of length `n` with a 1 at each id. */
export const oneHot = /* @__PURE__ */ strict("oneHot", (ids: TensorLike, n: number): Tensor => {
  const length = checkInteger("oneHot", "n", n, 1);
  const places = asIndices(ids, { op: "oneHot", length, wraps: false }, deviceAmong([ids]));
  return cast(equal(reshape(places, [...places.shape, 1]), iota(n, places.device)), "int32");
});
