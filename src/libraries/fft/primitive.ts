// The one primitive behind every transform, and the checks that lead to it.
import { checkChoice, checkInteger, checkOptions } from "../../core/checks.js";
import { complexOf, type DType, inexactOf } from "../../core/dtype.js";
import { checkAxis, range, type Spec } from "../../core/shape.js";
import { permuteView, relayout, type View } from "../../core/view.js";
import { apply } from "../../dispatch/apply.js";
import type { Primitive } from "../../dispatch/primitive.js";
import { type Tensor, type TensorLike, tensorOf } from "../../dispatch/tensor.js";
import { refuseMask } from "../../ops/masks.js";
import "../../ops/methods.js";
import { asTensor, workingDtype } from "../../ops/operands.js";
import { alongAxis } from "../../primitives/families.js";
import { cast } from "../../primitives/map.js";
import { narrow } from "../../primitives/slices.js";
import type { Transform } from "./kernels/direct.js";
import { transformLines } from "./kernels/transform.js";

/**
 * A transform of input padded with zeros to its length, of which the first `count` results, or their real parts, are
 * kept.
 */
export interface Params extends Transform {
  readonly axis: number;
  readonly count: number;
  readonly dtype: DType;
}

const fftPrimitive: Primitive<Params> = /* @__PURE__ */ alongAxis("fft", {
  infer: ([{ shape }], { axis, count, dtype }) => [{ shape: shape.with(axis, count), dtype }],
  kernel([x], [y], params) {
    const order = [...range(x.shape.length).toSpliced(params.axis, 1), params.axis];
    transformLines(permuteView(x, order), permuteView(y, order), params);
  },
  // The adjoint turns the other way, and gives the input's length and kind.
  gradient([dy], { params, inputs: [input] }) {
    const { shape, dtype } = input as Spec;
    return apply(fftPrimitive, [dy as Tensor], { ...params, sign: -params.sign, count: shape[params.axis], dtype });
  },
  tangent: ([dx], { params }) => apply(fftPrimitive, [dx as Tensor], params),
});

/** Which direction is scaled by 1 / n: the inverse by default, or both by 1 / √n with "ortho". */
export type Norm = "backward" | "ortho" | "forward";

/** The options of a transform along one axis. */
export interface FftOptions {
  /** The length of the signal, to which the input is cut or padded with zeros. */
  n?: number | null;
  /** The last by default. */
  axis?: number;
  norm?: Norm | null;
}

/** The operand as floats of at least 32 bits. */
export function asSignal(op: string, given: TensorLike): Tensor {
  const x = refuseMask(op, asTensor(op, given));
  return cast(x, workingDtype(inexactOf(x.dtype)));
}

/** Checks the options of a transform from complex numbers to complex numbers. */
export function paramsFor(
  op: string,
  x: Tensor,
  sign: number,
  options: FftOptions | undefined,
  usualLength = (size: number) => size,
): Params {
  const { n, axis: given = -1, norm } = checkOptions(op, options, ["n", "axis", "norm"]);
  const axis = checkAxis(op, given, x);
  const length = checkInteger(op, "the length", n ?? usualLength(x.shape[axis]), 1);
  const scaled = checkChoice(op, "norm", norm ?? "backward", ["backward", "ortho", "forward"]);
  const scale = scaled === "ortho" ? length ** -0.5 : (scaled === "backward") === sign > 0 ? 1 / length : 1;
  return { axis, length, sign, scale, count: length, dtype: complexOf(x.dtype) };
}

/** The first `length` entries along an axis, or all there are. */
export const cropped = (x: Tensor, axis: number, length: number): Tensor =>
  narrow(x, axis, 0, Math.min(length, x.shape[axis]));

/** Applies the primitive to input of any length. */
export const transform = (x: Tensor, params: Params): Tensor =>
  apply(fftPrimitive, [cropped(x, params.axis, params.length)], params)[0];

/** A cached vector of constants, as a tensor that broadcasts along an axis of `x`. */
export function alongAxisOf(x: Tensor, axis: number, constants: View): Tensor {
  return tensorOf(
    relayout(
      constants,
      [constants.shape[0], ...x.shape.slice(axis + 1).map(() => 1)],
      x.shape.slice(axis).map(() => 1),
    ),
  );
}
