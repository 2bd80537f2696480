import { context } from "../../context.js";
import { type DType, isComplex, isInexact } from "../../core/dtype.js";
import { sizeOf } from "../../core/shape.js";
import { broadcastView, isContiguous, narrowView, relayout, type View } from "../../core/view.js";
import { onHost, temporary } from "../../engines/launch.js";
import { currentEngine } from "../../engines/select.js";
import type { Mapping } from "../../formulas/mapping.js";
import { copyKernel, mapKernel } from "../map.js";
import { matmulPlainly } from "../plain/matmul.js";
import { reduceKernel } from "../reduce.js";
import { laneTypeOf } from "../vector-form.js";
import { LONGEST_CHUNK } from "./blocking.js";
import { multiplyComplex } from "./complex.js";
import { dotComplex } from "./complex-dot.js";
import { laneTypeFor, launchProduct } from "./plan.js";
import { areManyAndSmall, hasShortRows, launchSmallProducts, rowsAsStack } from "./small.js";
import { joinBatchAxes, orderOf } from "./stack.js";

/** A formula applied to a product while that is still in cache. Its input 0 is the product, and these follow. */
export interface Epilogue extends Mapping {
  /** They broadcast to the product's shape. One may be the very same view as an output. */
  readonly inputs: readonly View[];
}

/** Up to this many multiply-adds take less time than a launch. */
const TINY_WORK = 256;
/** Chunks are added in order, so a depth of twice this and more is cut into segments that are summed with care. */
const SEGMENT = 32 * LONGEST_CHUNK;

/** The segments of the depth become a new first batch axis, which also gives a small output work for many threads. */
function multiplyInSegments(a: View, b: View, output: View): void {
  const last = a.shape.length - 1;
  const whole = Math.floor(a.shape[last] / SEGMENT);
  const rest = a.shape[last] % SEGMENT;
  const dtype = laneTypeFor(a, b);
  const partials = temporary(dtype, [whole + Math.sign(rest), ...output.shape]);
  const multiplySegments = (first: number, count: number, length: number): void => {
    const cut = (view: View, axis: number): View => {
      const part = narrowView(view, axis, first * SEGMENT, length);
      return relayout(part, [count, ...part.shape], [SEGMENT * view.steps[axis], ...part.steps]);
    };
    launchProduct([cut(a, last), cut(b, last - 1), narrowView(partials, 0, first, count)]);
  };
  multiplySegments(0, whole, SEGMENT);
  if (rest > 0) multiplySegments(whole, 1, rest);
  const total = isContiguous(output) && output.dtype === dtype ? output : temporary(dtype, output.shape);
  reduceKernel({ kind: "sum", axes: [0] }, [partials], relayout(total, [1, ...total.shape], [0, ...total.steps]));
  if (total !== output) copyKernel(total, output);
}

/** Sets a view to what `write` leaves in a temporary of another dtype. */
function through(dtype: DType, output: View, write: (view: View) => void): void {
  const view = temporary(dtype, output.shape);
  write(view);
  copyKernel(view, output);
}

/** Whether plain loops are the faster way. On js they always beat a kernel's one interpreted lane. */
function isForPlainLoops(a: View, output: View): boolean {
  const work = sizeOf(output.shape) * a.shape[a.shape.length - 1];
  return work <= (context.prefersKernels ? 0 : TINY_WORK) || currentEngine().name === "js";
}

const isLong = (a: View): boolean => a.shape[a.shape.length - 1] >= 2 * SEGMENT && isInexact(a.dtype);

function multiplyInto(a: View, b: View, output: View): void {
  if (isComplex(a.dtype) && sizeOf(output.shape) === 1 && !isForPlainLoops(a, output)) dotComplex(a, b, output);
  else if (isComplex(a.dtype)) multiplyComplex(a, b, output, multiplyInto);
  else if (output.dtype === "bool") through("int32", output, (counts) => multiplyInto(a, b, counts));
  else if (isForPlainLoops(a, output)) onHost([a, b], [output], () => matmulPlainly(a, b, output));
  else if (isLong(a)) multiplyInSegments(a, b, output);
  else if (!isInexact(a.dtype) && orderOf(output) !== "rowMajor") {
    through(output.dtype, output, (rows) => multiplyInto(a, b, rows));
  } else {
    const views = joinBatchAxes(hasShortRows(a, b) ? rowsAsStack(a, b, output) : [a, b, output]);
    if (areManyAndSmall(views)) launchSmallProducts(views, laneTypeFor(a, b));
    else launchProduct(views);
  }
}

function fuses({ formula }: Epilogue, a: View, b: View, output: View): boolean {
  if (!isInexact(a.dtype) || isForPlainLoops(a, output) || isLong(a) || areManyAndSmall([a, b])) return false;
  const laneType = laneTypeOf(formula);
  const dtypes = [...formula.inputs, ...formula.results.map((result) => result.dtype)];
  return (laneType === laneTypeFor(a, b) || laneType === "float32") && !dtypes.some(isComplex);
}

/**
 * Multiplies `a` [..., m, k] by `b` [..., k, n], whose batch axes are equal in length and may have steps of 0. They
 * have one dtype, or are both real floats, and any view may be strided. Floats are summed in at least 32 bits, and
 * integers wrap. There is one output of shape [..., m, n] or, with an epilogue, one for each of its results.
 */
export function matmulKernel(a: View, b: View, outputs: readonly View[], epilogue?: Epilogue): void {
  const { shape } = outputs[0];
  if (sizeOf(shape) === 0) return;
  if (!epilogue) multiplyInto(a, b, outputs[0]);
  else if (fuses(epilogue, a, b, outputs[0])) {
    const inputs = epilogue.inputs.map((input) => broadcastView(input, shape));
    launchProduct([a, b, ...inputs, ...outputs], epilogue);
  } else {
    const product = temporary(epilogue.formula.inputs[0], shape);
    multiplyInto(a, b, product);
    mapKernel(epilogue, [product, ...epilogue.inputs], outputs);
  }
}
