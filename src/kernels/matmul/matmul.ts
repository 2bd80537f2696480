import { isComplex, isLaneType, type LaneType } from "../../core/dtype.js";
import { sizeOf } from "../../core/shape.js";
import { broadcastView, isContiguous, narrowView, relayout, type View } from "../../core/view.js";
import { isRecording, onHost, temporary } from "../../engines/launch.js";
import { currentEngine } from "../../engines/select.js";
import type { Mapping } from "../../formulas/mapping.js";
import { copyKernel, mapKernel } from "../map.js";
import { matmulPlainly } from "../plain/matmul.js";
import { reduceKernel } from "../reduce.js";
import { laneTypeOf } from "../vector-form.js";
import { LONGEST_CHUNK } from "./blocking.js";
import { launchProduct } from "./plan.js";

/** A formula applied to a product while that is still in cache. Its input 0 is the product, and these follow. */
export interface Epilogue extends Mapping {
  /** They broadcast to the product's shape. One may be the very same view as an output. */
  readonly inputs: readonly View[];
}

/** Up to this many multiply-adds take less time than a launch. */
const TINY_WORK = 256;
/** Chunks are added in order, so a depth of twice this and more is cut into segments that are summed with care. */
const SEGMENT = 32 * LONGEST_CHUNK;

function fuses({ formula }: Epilogue, dtype: LaneType): boolean {
  const laneType = laneTypeOf(formula);
  const dtypes = [...formula.inputs, ...formula.results.map((result) => result.dtype)];
  return (laneType === dtype || laneType === "float32") && !dtypes.some(isComplex);
}

/** The segments of the depth become a new first batch axis, which also gives a small output work for many threads. */
function multiplyInSegments(a: View, b: View, output: View): void {
  const last = a.shape.length - 1;
  const whole = Math.floor(a.shape[last] / SEGMENT);
  const rest = a.shape[last] % SEGMENT;
  const partials = temporary(a.dtype, [whole + Math.sign(rest), ...output.shape]);
  const multiplySegments = (first: number, count: number, length: number): void => {
    const cut = (view: View, axis: number): View => {
      const part = narrowView(view, axis, first * SEGMENT, length);
      return relayout(part, [count, ...part.shape], [SEGMENT * view.steps[axis], ...part.steps]);
    };
    launchProduct([cut(a, last), cut(b, last - 1), narrowView(partials, 0, first, count)]);
  };
  multiplySegments(0, whole, SEGMENT);
  if (rest > 0) multiplySegments(whole, 1, rest);
  const total = isContiguous(output) ? output : temporary(a.dtype, output.shape);
  reduceKernel({ kind: "sum", axes: [0] }, [partials], relayout(total, [1, ...total.shape], [0, ...total.steps]));
  if (total !== output) copyKernel(total, output);
}

/**
 * Multiplies `a` [..., m, k] by `b` [..., k, n], whose batch axes are equal in length and may have steps of 0. The
 * dtype is float32, float64, int32 or int64, and any view may be strided. There is one output of shape [..., m, n]
 * or, with an epilogue, one for each of its results.
 */
export function matmulKernel(a: View, b: View, outputs: readonly View[], epilogue?: Epilogue): void {
  const { dtype } = a;
  const { shape } = outputs[0];
  if (sizeOf(shape) === 0) return;
  const depth = a.shape[a.shape.length - 1];
  const isTiny = sizeOf(shape) * depth <= (isRecording() ? 0 : TINY_WORK);
  const isPlain = !isLaneType(dtype) || isTiny || currentEngine().name === "js";
  const isLong = depth >= 2 * SEGMENT;
  if (epilogue && !isPlain && !isLong && fuses(epilogue, dtype)) {
    const inputs = epilogue.inputs.map((input) => broadcastView(input, shape));
    launchProduct([a, b, ...inputs, ...outputs], epilogue);
    return;
  }
  const product = epilogue ? temporary(dtype, shape) : outputs[0];
  if (isPlain) onHost([a, b], [product], () => matmulPlainly(a, b, product));
  else if (isLong) multiplyInSegments(a, b, product);
  else launchProduct([a, b, product]);
  if (epilogue) mapKernel(epilogue, [product, ...epilogue.inputs], outputs);
}
