import { checkNumber, checkOptions } from "../core/checks.js";
import { isComplex, isInexact, widestOf } from "../core/dtype.js";
import { misuse, quote } from "../core/errors.js";
import { rowMajorSteps, type Shape } from "../core/shape.js";
import { fromArray } from "../dispatch/devices.js";
import type { Tensor, TensorLike } from "../dispatch/tensor.js";
import { array } from "../ops/creation.js";
import { noGrad } from "../ops/gradients.js";
import { filledWith } from "../ops/masks.js";
import { getData } from "../ops/values.js";
import { defaultStream } from "../primitives/random.js";
import { withPullback } from "./grad.js";
import { flattenTree } from "./tree.js";

/** The real numbers of a tensor, two for each complex element. Those of invalid entries are 0. */
const numbersOf = (x: Tensor): Float64Array => getData(filledWith(x, 0), { dtype: widestOf(x.dtype), copy: true });

function entryName({ shape, dtype }: { shape: Shape; dtype: Tensor["dtype"] }, position: number): string {
  const element = isComplex(dtype) ? position >> 1 : position;
  const index = rowMajorSteps(shape).map((step, axis) => Math.floor(element / step) % shape[axis]);
  return `[${index.join(", ")}]${isComplex(dtype) ? [".re", ".im"][position & 1] : ""}`;
}

/**
 * Compares every derivative of `f` with central differences, on float64 copies of the inputs. Throws, naming the
 * entry, where they differ by more than `atol + rtol × |numerical|`.
 */
export function gradcheck(
  f: (...inputs: Tensor[]) => unknown,
  inputs: readonly TensorLike[],
  options?: { eps?: number; atol?: number; rtol?: number },
): true {
  const { eps = 1e-6, atol = 1e-5, rtol = 1e-3 } = checkOptions("gradcheck", options, ["eps", "atol", "rtol"]);
  for (const [name, value] of Object.entries({ eps, atol, rtol })) checkNumber("gradcheck", name, value, 0);
  if (!Array.isArray(inputs)) throw misuse("gradcheck")`inputs must be an array of the arguments, got ${quote(inputs)}`;
  const points = inputs
    .map((input) => array(input))
    .map((x) => (isInexact(x.dtype) ? array(x, { dtype: widestOf(x.dtype) }) : x));
  const argnums = points.flatMap((x, i) => (isInexact(x.dtype) ? [i] : []));
  const draws = defaultStream.slice();
  const results = (...args: Tensor[]): Tensor[] => {
    defaultStream.set(draws);
    return flattenTree("gradcheck", f(...args)).tensors.filter((y) => isInexact(y.dtype));
  };
  noGrad(() => {
    const [outputs, pullback] = withPullback("gradcheck", results, { argnums })(points) as [
      Tensor[],
      (seeds: Tensor[]) => Tensor[],
    ];
    if (outputs.length === 0) throw misuse("gradcheck")`the function returns no float tensor`;
    // Indexed by output, its entry, input and its entry.
    const analytic = outputs.map((y) =>
      Array.from(numbersOf(y), (_, row) => {
        const unit = (other: Tensor): Tensor =>
          fromArray(
            numbersOf(other).map((_, i) => Number(other === y && i === row)),
            widestOf(other.dtype),
            other.shape,
          );
        return pullback(outputs.map(unit)).map(numbersOf);
      }),
    );
    for (const [place, input] of argnums.entries()) {
      const values = points[input].data as Float64Array;
      for (const [column, value] of values.entries()) {
        const [above, below] = [eps, -eps].map((step) => {
          values[column] = value + step;
          return results(...points).map(numbersOf);
        });
        values[column] = value;
        for (const [output, rows] of analytic.entries()) {
          const numerical = above[output].map((high, row) => (high - below[output][row]) / (2 * eps));
          const row = numerical.findIndex(
            (slope, i) => !(Math.abs(rows[i][place][column] - slope) <= atol + rtol * Math.abs(slope)),
          );
          if (row < 0) continue;
          throw misuse("gradcheck")`the derivative of output ${output} at ${entryName(outputs[output], row)} by input
            ${input} at ${entryName(points[input], column)} is ${rows[row][place][column]}, but finite differences
            give ${numerical[row]}`;
        }
      }
    }
  });
  return true;
}
