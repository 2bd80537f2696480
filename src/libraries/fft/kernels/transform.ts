// Brings a transform of any length down to ones that the kernel does directly.
import { complexOf, type DType, isComplex } from "../../../core/dtype.js";
import { sizeOf } from "../../../core/shape.js";
import { allocateView, narrowView, relayout, transposeView, type View } from "../../../core/view.js";
import { immediately, temporary } from "../../../engines/launch.js";
import { currentEngine } from "../../../engines/select.js";
import { Complex, castValue, type Value } from "../../../formulas/complex.js";
import { constant } from "../../../formulas/expr.js";
import { defineFormula } from "../../../formulas/formula.js";
import { NO_SCALARS } from "../../../formulas/mapping.js";
import { copyKernel, mapKernel } from "../../../kernels/map.js";
import { type Transform, transformDirectly } from "./direct.js";
import { directDivisorOf, LONGEST_DIRECT, quickLengthFrom, radicesOf } from "./lengths.js";
import { chirpTable, table, twiddlesTable } from "./tables.js";

const lengthOf = ({ shape }: View): number => shape[shape.length - 1];
const partOf = (lines: View, start: number, length: number): View =>
  narrowView(lines, lines.shape.length - 1, start, length);
const temporaryLike = ({ dtype, shape }: View, length: number): View =>
  temporary(complexOf(dtype), shape.with(-1, length));

/** Each line as a matrix in row-major order. */
function asMatrices(lines: View, rows: number, columns: number): View {
  const step = lines.steps[lines.steps.length - 1];
  return relayout(
    lines,
    [...lines.shape.slice(0, -1), rows, columns],
    [...lines.steps.slice(0, -1), columns * step, step],
  );
}

function multiply(source: View, factors: View, target: View): void {
  const formula = defineFormula("twiddle", [source.dtype, factors.dtype], (a: Value, b: Complex) => [
    castValue(a instanceof Complex ? a.mul(b) : b.map((part) => part.mul(a)), target.dtype),
  ]);
  mapKernel({ formula, scalars: NO_SCALARS }, [source, factors], [target]);
}

function clearFrom(lines: View, start: number): void {
  const formula = defineFormula("zeros", [], () => [castValue(constant(0, "float32"), lines.dtype)]);
  mapKernel({ formula, scalars: NO_SCALARS }, [], [partOf(lines, start, lengthOf(lines) - start)]);
}

/**
 * Cooley and Tukey's split, with the line as a matrix: transform its columns, write them as rows, turn each entry by
 * a root of unity, and transform the columns again. So even a single line fills every lane and thread.
 */
function transformInTwoRounds(source: View, target: View, transform: Transform): void {
  const { length, sign } = transform;
  if (lengthOf(source) < length) {
    const padded = temporary(source.dtype, source.shape.with(-1, length));
    copyKernel(source, partOf(padded, 0, lengthOf(source)));
    clearFrom(padded, lengthOf(source));
    transformInTwoRounds(padded, target, transform);
    return;
  }
  const whole = isComplex(target.dtype) && lengthOf(target) === length ? target : temporaryLike(target, length);
  const rows = directDivisorOf(length);
  const columns = length / rows;
  const matrices = asMatrices(whole, rows, columns);
  transformLines(transposeView(asMatrices(source, columns, rows)), matrices, { length: columns, sign, scale: 1 });
  multiply(matrices, twiddlesTable(whole.dtype, sign, rows, columns), matrices);
  transformLines(transposeView(matrices), transposeView(matrices), { ...transform, length: rows });
  if (whole !== target) copyKernel(partOf(whole, 0, lengthOf(target)), target);
}

/** The spectrum of the conjugate chirp, laid around a circle of `size` points. It is computed in float64. */
function chirpFilter(dtype: DType, { length, sign }: Transform, size: number): View {
  // Engines round differently, and a result must not depend on which of them came first.
  return table(`filter ${currentEngine().name} ${sign} ${length}`, dtype, [size], (filter) =>
    immediately(() => {
      const [circle, spectrum] = [0, 1].map(() => allocateView("complex128", [size]));
      const chirp = chirpTable("complex128", -sign, length);
      clearFrom(circle, length);
      copyKernel(chirp, partOf(circle, 0, length));
      copyKernel(partOf(chirp, 1, length - 1), relayout(circle, [length - 1], [-1], size - 1));
      transformLines(circle, spectrum, { length: size, sign: -1, scale: 1 });
      copyKernel(spectrum, filter);
    }),
  );
}

/**
 * Bluestein's way, for a length with a large prime factor. Since 2jk = j² + k² − (k − j)², the transform is a
 * convolution with a chirp, and that can be padded to any quick length.
 */
function transformByConvolution(source: View, target: View, transform: Transform): void {
  const { length, sign, scale } = transform;
  const size = quickLengthFrom(2 * length - 1);
  const signal = temporaryLike(target, size);
  const spectrum = temporaryLike(target, size);
  const chirp = chirpTable(signal.dtype, sign, length);
  const [given, wanted] = [lengthOf(source), lengthOf(target)];
  multiply(source, partOf(chirp, 0, given), partOf(signal, 0, given));
  clearFrom(signal, given);
  transformLines(signal, spectrum, { length: size, sign: -1, scale: 1 });
  multiply(spectrum, chirpFilter(signal.dtype, transform, size), spectrum);
  transformLines(spectrum, signal, { length: size, sign: 1, scale: scale / size });
  multiply(partOf(signal, 0, wanted), partOf(chirp, 0, wanted), target);
}

/**
 * Transforms along the last axis, in O(n log n) for every length. Both views may be strided, and real or complex of
 * one precision. A source shorter than the transform counts as padded with zeros; a shorter target gets the first
 * frequencies, and a real one their real parts.
 */
export function transformLines(source: View, target: View, transform: Transform): void {
  if (sizeOf(target.shape) === 0) return;
  const radices = radicesOf(transform.length);
  if (lengthOf(source) === 0) clearFrom(target, 0);
  else if (!radices) transformByConvolution(source, target, transform);
  else if (transform.length > LONGEST_DIRECT) transformInTwoRounds(source, target, transform);
  else transformDirectly(source, target, transform, radices);
}
