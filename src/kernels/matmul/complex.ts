// A product of complex matrices as one product of real ones. The larger factor is read where it lies, as real numbers
// with its two parts side by side, and the smaller is copied into the form that matches.
import { type DType, realOf } from "../../core/dtype.js";
import { sizeOf } from "../../core/shape.js";
import { broadcastView, partView, relayout, transposeView, type View } from "../../core/view.js";
import { temporary } from "../../engines/launch.js";
import { Complex } from "../../formulas/complex.js";
import { defineFormula, perDtype } from "../../formulas/formula.js";
import { NO_SCALARS } from "../../formulas/mapping.js";
import { copyKernel, mapKernel } from "../map.js";
import { orderOf, rowMajor, withoutRepeats } from "./stack.js";

/** Multiplies real matrices. */
type Multiply = (a: View, b: View, output: View) => void;

const timesOneAndI = /* @__PURE__ */ perDtype((dtype: DType) =>
  defineFormula("times 1 and i", [dtype], (z: Complex) => [z, new Complex(z.im.neg(), z.re)]),
);

const plusITimes = /* @__PURE__ */ perDtype((dtype: DType) =>
  defineFormula("plus i times", [dtype, dtype], (z: Complex, w: Complex) => [
    new Complex(z.re.sub(w.im), z.im.add(w.re)),
  ]),
);

/** A row-major complex matrix as a real one with twice the columns. */
function sideBySide(view: View): View {
  const parts = partView(view, 0);
  return relayout(parts, view.shape.with(-1, 2 * view.shape[view.shape.length - 1]), parts.steps.with(-1, 1));
}

/** The even (0) or odd (1) rows of a matrix. */
function everyOtherRow(view: View, first: number): View {
  const axis = view.shape.length - 2;
  const step = view.steps[axis];
  return relayout(
    view,
    view.shape.with(axis, view.shape[axis] / 2),
    view.steps.with(axis, 2 * step),
    view.offset + first * step,
  );
}

const withTwiceTheRows = (dtype: DType, { shape }: View): View =>
  temporary(dtype, shape.with(-2, 2 * shape[shape.length - 2]));

const forStack = (factor: View, { shape }: View): View =>
  broadcastView(factor, [...shape.slice(0, -2), ...factor.shape.slice(-2)]);

/** For a large row-major `a`: each row of `b` meets a real part, and i times that row the imaginary part beside it. */
function throughRowsOfA(a: View, b: View, output: View, multiply: Multiply): void {
  const own = withoutRepeats(b);
  const rows = withTwiceTheRows(b.dtype, own);
  const mapping = { formula: timesOneAndI(b.dtype), scalars: NO_SCALARS };
  mapKernel(mapping, [own], [everyOtherRow(rows, 0), everyOtherRow(rows, 1)]);
  const product = orderOf(output) === "rowMajor" ? output : temporary(output.dtype, output.shape);
  multiply(sideBySide(a), forStack(sideBySide(rows), output), sideBySide(product));
  if (product !== output) copyKernel(product, output);
}

/** For a large row-major `b`: the real and the imaginary parts of `a` are multiplied by it apart. */
function throughRowsOfB(a: View, b: View, output: View, multiply: Multiply): void {
  const own = withoutRepeats(a);
  const parts = withTwiceTheRows(realOf(a.dtype), own);
  for (const part of [0, 1]) copyKernel(partView(own, part), everyOtherRow(parts, part));
  const products = withTwiceTheRows(output.dtype, output);
  multiply(forStack(parts, output), sideBySide(b), sideBySide(products));
  const mapping = { formula: plusITimes(a.dtype), scalars: NO_SCALARS };
  mapKernel(mapping, [everyOtherRow(products, 0), everyOtherRow(products, 1)], [output]);
}

/** Multiplies stacks of matrices of one complex dtype. */
export function multiplyComplex(a: View, b: View, output: View, multiply: Multiply): void {
  const isALarger = sizeOf(withoutRepeats(a).shape) >= sizeOf(withoutRepeats(b).shape);
  if (orderOf(isALarger ? a : b) === "columnMajor") {
    const [left, right, transposed] = [b, a, output].map(transposeView);
    (isALarger ? throughRowsOfB : throughRowsOfA)(left, right, transposed, multiply);
  } else if (isALarger) throughRowsOfA(rowMajor(a), b, output, multiply);
  else throughRowsOfB(a, rowMajor(b), output, multiply);
}
