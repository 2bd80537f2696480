// Rounding the table of an embedding. Its rows share a few large components, and some of its columns hardly vary. Those
// meet huge activations when the table is also the output layer, so that plain rounding to 4 bits multiplies GPT-2's
// perplexity by twenty. The shared components are therefore kept apart, and only the rest, evened out, is rounded.
import { range } from "../../core/shape.js";
import { unrecorded } from "../../dispatch/no-grad.js";
import type { Tensor } from "../../dispatch/tensor.js";
import type { Format } from "../../kernels/quantized/format.js";
import { concatenate, stack } from "../../ops/joining.js";
import { outer } from "../../ops/products.js";
import { quantizeRows } from "../../primitives/quantized.js";
import { narrow } from "../../primitives/slices.js";
import { type QuantizedMatrix, quantizeWeight } from "./quantized-matrix.js";

const MOST_COMPONENTS = 8;
/** A table gets one component for this many rows and columns, so that they add little to its size. */
const SIDE_FOR_COMPONENT = 64;
const POWER_ITERATIONS = 5;
/** How many rows are converted at a time, and at most how many the statistics are taken from. */
const SLICE_ROWS = 2048;

/**
 * The standard deviation of each column, over their mean. The floor limits the harm that a column does if it is constant
 * in the sample and not elsewhere.
 */
function spreadOf(sample: Tensor, floor: number): Tensor {
  const deviation = sample.std(0);
  const ratios = deviation.div(deviation.mean());
  return ratios.maskedFill(ratios.isnan(), 1).maximum(floor);
}

/** Orthonormal rows along which the sample's rows are about largest, and what they leave of it. */
function mainDirections(sample: Tensor, count: number): [directions: Tensor, rest: Tensor] {
  const unit = (x: Tensor): Tensor => x.div(x.norm().maximum(Number.MIN_VALUE));
  let rest = sample;
  const directions = range(count).map(() => {
    let direction = unit(rest.take(rest.norm(1).argmax(), 0));
    for (let i = 0; i < POWER_ITERATIONS; i++) direction = unit(rest.matmul(direction).matmul(rest));
    rest = rest.sub(outer(rest.matmul(direction), direction));
    return direction;
  });
  return [stack(directions), rest];
}

/** Rounds a table. The statistics are taken in float64, so that every engine finds the same. */
export function quantizeTable(table: Tensor, format: Format): QuantizedMatrix {
  const [rows] = table.shape;
  const count = Math.min(MOST_COMPONENTS, Math.floor(Math.min(...table.shape) / SIDE_FOR_COMPONENT));
  if (count === 0) return quantizeWeight(table, format);
  return unrecorded(() => {
    const slices = Math.ceil(rows / SLICE_ROWS);
    const taken = narrow(table, 0, 0, Math.ceil(rows / slices), slices).astype("float64");
    const sample = taken.maskedFill(taken.isfinite().logicalNot(), 0);
    const units = spreadOf(sample, 1 / 32);
    const [directions, rest] = mainDirections(sample.div(units), count);
    const [components, spread] = [directions.mul(units), spreadOf(rest.mul(units), 1 / 8)].map((x) =>
      x.astype("bfloat16"),
    );
    const parts = range(slices).map((i) => {
      const slice = narrow(table, 0, i * SLICE_ROWS, Math.min(SLICE_ROWS, rows - i * SLICE_ROWS));
      const loadings = slice.matmul(directions.div(units).T).astype("bfloat16");
      const residual = slice.sub(loadings.astype("float32").matmul(components)).div(spread);
      return [...quantizeRows(residual, format), loadings];
    });
    const [codes, scales, loadings] = range(3).map((i) => concatenate(parts.map((part) => part[i])));
    return { codes, scales, shared: { spread, components, loadings: loadings.T.contiguous() } };
  });
}
