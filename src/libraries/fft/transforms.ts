// The discrete Fourier transforms, with NumPy's conventions.
import { checkChoice, checkInteger, checkOptions } from "../../core/checks.js";
import { complexOf, type DType, inexactOf, realOf } from "../../core/dtype.js";
import { misuse } from "../../core/errors.js";
import { checkAxes, checkAxis, range, type Spec } from "../../core/shape.js";
import { permuteView } from "../../core/view.js";
import { apply } from "../../dispatch/apply.js";
import type { Primitive } from "../../dispatch/primitive.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { refuseMask } from "../../ops/masks.js";
import "../../ops/methods.js";
import { asTensor, refuseComplex, workingDtype } from "../../ops/operands.js";
import { alongAxis } from "../../primitives/families.js";
import { reshape } from "../../primitives/layout.js";
import { cast, copy } from "../../primitives/map.js";
import { iota } from "../../primitives/sequences.js";
import { narrow } from "../../primitives/slices.js";
import type { Transform } from "./kernels/direct.js";
import { transformLines } from "./kernels/transform.js";

/**
 * A transform of input padded with zeros to its length, of which the first `count` results, or their real parts, are
 * kept.
 */
interface Params extends Transform {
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

/** The options of a transform along several axes. */
export interface FftnOptions {
  /** The length along each of the axes. */
  s?: readonly number[] | null;
  axes?: readonly number[] | null;
  norm?: Norm | null;
}

function asSignal(op: string, given: TensorLike): Tensor {
  const x = refuseMask(op, asTensor(op, given));
  return cast(x, workingDtype(inexactOf(x.dtype)));
}

function paramsFor(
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

const cropped = (x: Tensor, axis: number, length: number): Tensor =>
  narrow(x, axis, 0, Math.min(length, x.shape[axis]));
const transform = (x: Tensor, params: Params): Tensor =>
  apply(fftPrimitive, [cropped(x, params.axis, params.length)], params)[0];

function alongOne(op: string, sign: number, given: TensorLike, options?: FftOptions): Tensor {
  const x = asSignal(op, given);
  return transform(x, paramsFor(op, x, sign, options));
}

/** The discrete Fourier transform along one axis, in O(n log n) for every length. */
export const fft = (x: TensorLike, options?: FftOptions): Tensor => alongOne("fft", -1, x, options);
/** The inverse of `fft`. */
export const ifft = (x: TensorLike, options?: FftOptions): Tensor => alongOne("ifft", 1, x, options);

/** The transform of a real signal, without the negative frequencies, which mirror the others. */
export function rfft(signal: TensorLike, options?: FftOptions): Tensor {
  const x = refuseComplex("rfft", asSignal("rfft", signal));
  const params = paramsFor("rfft", x, -1, options);
  return transform(x, { ...params, count: (params.length >> 1) + 1 });
}

/** The inverse of `rfft`. Give `n` for a signal of odd length. */
export function irfft(spectrum: TensorLike, options?: FftOptions): Tensor {
  const x = asSignal("irfft", spectrum);
  const params = paramsFor("irfft", x, 1, options, (size) => 2 * (size - 1));
  const half = cropped(x, params.axis, (params.length >> 1) + 1);
  // Each frequency but 0 and n / 2 also stands for its mirror image.
  const frequencies = reshape(
    iota(half.shape[params.axis], x.device),
    half.shape.map((size, axis) => (axis === params.axis ? size : 1)),
  );
  const weights = frequencies
    .greater(0)
    .logicalAnd(frequencies.less(params.length / 2))
    .add(1);
  return transform(half.mul(weights), { ...params, dtype: realOf(x.dtype) });
}

function alongSeveral(
  op: string,
  sign: number,
  given: TensorLike,
  options?: FftnOptions,
  usualAxes?: readonly number[],
): Tensor {
  const x = asSignal(op, given);
  const { s, axes: chosen = usualAxes, norm } = checkOptions(op, options, ["s", "axes", "norm"]);
  const axes = checkAxes(op, chosen ?? (Array.isArray(s) ? range(s.length).map((i) => i - s.length) : null), x);
  if (s !== undefined && s !== null && s.length !== axes.length) {
    throw misuse(op)`s must give a length for each of the axes ${axes}, got ${s}`;
  }
  if (axes.length === 0) return copy(x, complexOf(x.dtype));
  return axes.reduceRight((y, axis, i) => alongOne(op, sign, y, { n: s?.[i] === -1 ? null : s?.[i], axis, norm }), x);
}

/** The transform along two axes, by default the last two. */
export const fft2 = (x: TensorLike, options?: FftnOptions): Tensor => alongSeveral("fft2", -1, x, options, [-2, -1]);
/** The inverse of `fft2`. */
export const ifft2 = (x: TensorLike, options?: FftnOptions): Tensor => alongSeveral("ifft2", 1, x, options, [-2, -1]);
/** The transform along several axes, by default all. */
export const fftn = (x: TensorLike, options?: FftnOptions): Tensor => alongSeveral("fftn", -1, x, options);
/** The inverse of `fftn`. */
export const ifftn = (x: TensorLike, options?: FftnOptions): Tensor => alongSeveral("ifftn", 1, x, options);
