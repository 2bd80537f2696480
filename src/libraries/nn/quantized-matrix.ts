// A frozen matrix of weights in 4 or 8 bits each, and what layers compute with one.
import { fusedOp } from "../../autodiff/fused.js";
import { type DType, isHalf } from "../../core/dtype.js";
import { sizeOf } from "../../core/shape.js";
import { mayBeDifferentiated } from "../../dispatch/no-grad.js";
import type { Tensor } from "../../dispatch/tensor.js";
import { rowMajor } from "../../kernels/matmul/stack.js";
import type { Format } from "../../kernels/quantized/format.js";
import { quantizedGradientKernel, quantizedProductKernel } from "../../kernels/quantized/product.js";
import { add, mul } from "../../ops/binary.js";
import { workingDtype } from "../../ops/operands.js";
import { matmul } from "../../ops/products.js";
import { takeChecked } from "../../primitives/indexing.js";
import { moveAxis, reshape, stopGradient, swapLast } from "../../primitives/layout.js";
import { cast } from "../../primitives/map.js";
import { product } from "../../primitives/matmul.js";
import { dequantizeRows, quantizeRows } from "../../primitives/quantized.js";

/** What the rows of a large table share. The table is `loadingsᵀ × components`, plus `spread` times what is rounded. */
export interface SharedPart {
  /** [columns]. */
  readonly spread: Tensor;
  /** [count, columns]. */
  readonly components: Tensor;
  /** [count, rows]. */
  readonly loadings: Tensor;
}

/** The tensors of a quantized matrix. A rounded entry is `scale × (code − 2^(bits − 1))`. */
export interface QuantizedMatrix {
  /** Int32 [rows, words]. A word holds consecutive codes of a row, the first in its lowest bits. */
  readonly codes: Tensor;
  /** [rows, groups]: one for each `groupSize` entries of a row. */
  readonly scales: Tensor;
  readonly shared: SharedPart | null;
}

/** Rounds the weight of a linear layer. */
export function quantizeWeight(weight: Tensor, format: Format): QuantizedMatrix {
  const [codes, scales] = quantizeRows(stopGradient(weight), format);
  return { codes, scales, shared: null };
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
  if (!matrix.shared) return cast(entries, dtype);
  const { spread, components, loadings } = matrix.shared;
  const own = moveAxis(ids ? takeChecked(loadings, ids, 1) : loadings, 0, entries.ndim - 1);
  return cast(add(mul(entries, spread), matmul(cast(own, "float32"), components)), dtype);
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
export function timesTranspose(x: Tensor, { codes, scales, shared }: QuantizedMatrix, format: Format): Tensor {
  const [leading, depth] = [x.shape.slice(0, -1), x.shape[x.ndim - 1]];
  const rows = reshape(x, [sizeOf(leading), depth]);
  const frozen = [codes, mayBeDifferentiated(scales) ? stopGradient(scales) : scales];
  const shape = [...leading, codes.shape[0]];
  if (!shared) return reshape(timesCodes([rows, ...frozen], format), shape);
  const wide = cast(rows, workingDtype(x.dtype));
  const rounded = timesCodes([mul(wide, shared.spread), ...frozen], format);
  const y = product(product(wide, swapLast(shared.components)), shared.loadings, rounded);
  return reshape(cast(y, x.dtype), shape);
}
