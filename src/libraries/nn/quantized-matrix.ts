// A frozen matrix of weights in 4 or 8 bits each, and what layers compute with one.
import { fusedOp } from "../../autodiff/fused.js";
import { type DType, isHalf } from "../../core/dtype.js";
import { range, sizeOf } from "../../core/shape.js";
import { isWatched, unrecorded } from "../../dispatch/no-grad.js";
import type { Tensor } from "../../dispatch/tensor.js";
import { rowMajor } from "../../kernels/matmul/stack.js";
import type { Format } from "../../kernels/quantized/format.js";
import { quantizedGradientKernel, quantizedProductKernel } from "../../kernels/quantized/product.js";
import { add, mul } from "../../ops/binary.js";
import { concatenate } from "../../ops/joining.js";
import { workingDtype } from "../../ops/operands.js";
import { takeChecked } from "../../primitives/indexing.js";
import { hold, reshape, swapLast } from "../../primitives/layout.js";
import { cast } from "../../primitives/map.js";
import { product } from "../../primitives/matmul.js";
import { dequantizeRows, quantizeRows } from "../../primitives/quantized.js";
import { narrow } from "../../primitives/slices.js";

/** The tensors of a quantized matrix. An entry is `mean + spread × scale × (code − 2^(bits − 1))`. */
export interface QuantizedMatrix {
  /** Int32 [rows, words]. A word holds consecutive codes of a row, the first in its lowest bits. */
  readonly codes: Tensor;
  /** [rows, groups]: one for each `groupSize` entries of a row. */
  readonly scales: Tensor;
  /** One for each column. Only the table of an embedding has them. */
  readonly mean: Tensor | null;
  readonly spread: Tensor | null;
}

/** How many rows of a table are held in float32 at a time, and how many its statistics are taken from. */
const SLICE_ROWS = 2048;

/** Rounds the weight of a linear layer. */
export function quantizeWeight(weight: Tensor, format: Format): QuantizedMatrix {
  const [codes, scales] = quantizeRows(hold(weight), format);
  return { codes, scales, mean: null, spread: null };
}

/**
 * Rounds the table of an embedding, after standardizing its columns. Trained tables have columns that are almost
 * constant, and meet huge activations there when they are also the output layer: rounded as they are, GPT-2's at 4 bits
 * multiplies its perplexity by twenty. A table with a row much smaller than its mean is left as it is, as that row
 * would drown.
 */
export function quantizeTable(weight: Tensor, format: Format): QuantizedMatrix {
  return unrecorded(() => {
    const [rows] = weight.shape;
    const slices = range(Math.ceil(rows / SLICE_ROWS)).map((i) =>
      narrow(weight, 0, i * SLICE_ROWS, Math.min(SLICE_ROWS, rows - i * SLICE_ROWS)),
    );
    const sample = cast(narrow(weight, 0, 0, Math.ceil(rows / slices.length), slices.length), "float64");
    const [center, deviation] = [sample.mean(0), sample.std(0)];
    const leastNorm = concatenate(slices.map((slice) => slice.norm(1))).min();
    const isLeft = leastNorm.mul(2).greaterEqual(center.norm()).logicalNot();
    const mean = cast(center.maskedFill(isLeft, 0), weight.dtype);
    // A floor keeps a column that is constant only in the sample from swamping its group.
    const floored = deviation.maximum(deviation.mean().mul(2 ** -6));
    const spread = cast(floored.div(floored.max()).maskedFill(isLeft.logicalOr(floored.equal(0)), 1), weight.dtype);
    const parts = slices.map((slice) => quantizeRows(cast(slice, "float32").sub(mean).div(spread), format));
    const [codes, scales] = [0, 1].map((i) => concatenate(parts.map((part) => part[i])));
    return { codes, scales, mean, spread };
  });
}

/** The entries in a dtype: of all rows, or of those that `ids` names. */
export function entriesOf(
  matrix: QuantizedMatrix,
  format: Format,
  columns: number,
  dtype: DType,
  ids?: Tensor,
): Tensor {
  const [codes, scales] = [matrix.codes, matrix.scales].map((x) => (ids ? takeChecked(x, ids, 0) : x));
  const entries = dequantizeRows(codes, scales, format, columns);
  return cast(matrix.mean && matrix.spread ? add(mul(entries, matrix.spread), matrix.mean) : entries, dtype);
}

const timesCodes = /* @__PURE__ */ fusedOp("quantizedLinear", {
  takes: (dtype) => dtype === "float32" || isHalf(dtype),
  composite: ([x, codes, scales], format) =>
    cast(product(x, swapLast(dequantizeRows(codes, scales, format, x.shape[1]))), x.dtype),
  infer: ([x, codes]) => [{ shape: [x.shape[0], codes.shape[0]], dtype: x.dtype }],
  forward: ([x, codes, scales], [y], format) =>
    quantizedProductKernel(format, x, { codes: rowMajor(codes), scales: rowMajor(scales) }, y),
  backward({ dy, inputs: [, codes, scales] }, [dx], format) {
    if (dx) quantizedGradientKernel(format, dy, { codes: rowMajor(codes), scales: rowMajor(scales) }, dx);
  },
});

/** An unmasked `x` times the transpose of the matrix. */
export function timesTranspose(x: Tensor, { codes, scales, mean, spread }: QuantizedMatrix, format: Format): Tensor {
  const [leading, depth] = [x.shape.slice(0, -1), x.shape[x.ndim - 1]];
  const rows = reshape(x, [sizeOf(leading), depth]);
  const frozen = [codes, isWatched(scales) ? hold(scales) : scales];
  const shape = [...leading, codes.shape[0]];
  if (!mean || !spread) return reshape(timesCodes([rows, ...frozen], format), shape);
  const wide = cast(rows, workingDtype(x.dtype));
  const y = add(timesCodes([mul(wide, spread), ...frozen], format), product(wide, reshape(mean, [depth, 1])));
  return reshape(cast(y, x.dtype), shape);
}
