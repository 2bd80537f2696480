// The discrete Fourier transforms, with NumPy's conventions.
import { checkOptions } from "../../core/checks.js";
import { complexOf, realOf } from "../../core/dtype.js";
import { misuse } from "../../core/errors.js";
import { checkAxes, range } from "../../core/shape.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { refuseComplex } from "../../ops/operands.js";
import { copy } from "../../primitives/map.js";
import { table } from "./kernels/tables.js";
import { alongAxisOf, asSignal, cropped, type FftOptions, type Norm, paramsFor, transform } from "./primitive.js";

/** The options of a transform along several axes. */
export interface FftnOptions {
  /** The length along each of the axes. */
  s?: readonly number[] | null;
  axes?: readonly number[] | null;
  norm?: Norm | null;
}

/** A transform along one axis, on behalf of an op. `sign` is that of the exponent. */
type Step = (op: string, sign: number, x: Tensor, options?: FftOptions) => Tensor;

const whole: Step = (op, sign, x, options) => transform(x, paramsFor(op, x, sign, options));

/** From a real signal to the frequencies from 0 up. */
const fromReal: Step = (op, sign, x, options) => {
  const params = paramsFor(op, refuseComplex(op, x), sign, options);
  return transform(x, { ...params, count: (params.length >> 1) + 1 });
};

/** From the frequencies from 0 up to a real signal. */
const toReal: Step = (op, sign, x, options) => {
  const params = paramsFor(op, x, sign, options, (size) => 2 * (size - 1));
  const { axis, length } = params;
  const half = cropped(x, axis, (length >> 1) + 1);
  const dtype = realOf(x.dtype);
  // Each frequency but 0 and n / 2 also stands for its mirror image.
  const weights = table(`mirror images ${length}`, dtype, [half.shape[axis]], ({ storage: { array } }) => {
    for (let k = 0; k < array.length; k++) array[k] = k > 0 && 2 * k < length ? 2 : 1;
  });
  return transform(half.mul(alongAxisOf(half, axis, weights)), { ...params, dtype });
};

/** A transform along one axis. */
export type Transform1d = (x: TensorLike, options?: FftOptions) => Tensor;
/** A transform along several axes. */
export type TransformNd = (x: TensorLike, options?: FftnOptions) => Tensor;

const alongOne =
  (op: string, sign: number, step: Step): Transform1d =>
  (x, options) =>
    step(op, sign, asSignal(op, x), options);

/** `last` is the step for the last of the axes. The others are complex, so they come after it unless it makes reals. */
const alongSeveral =
  (op: string, sign: number, last: Step, usualAxes?: readonly number[]): TransformNd =>
  (given, options) => {
    const x = asSignal(op, given);
    const { s, axes: chosen = usualAxes, norm } = checkOptions(op, options, ["s", "axes", "norm"]);
    const axes = checkAxes(op, chosen ?? (Array.isArray(s) ? range(s.length).map((i) => i - s.length) : null), x);
    if (s !== undefined && s !== null && s.length !== axes.length) {
      throw misuse(op)`s must give a length for each of the axes ${axes}, got ${s}`;
    }
    if (axes.length === 0 && last === whole) return copy(x, complexOf(x.dtype));
    if (axes.length === 0) throw misuse(op)`it needs at least one axis of ${x}`;
    const along = (y: Tensor, axis: number, i: number): Tensor =>
      (i === axes.length - 1 ? last : whole)(op, sign, y, { n: s?.[i] === -1 ? x.shape[axis] : s?.[i], axis, norm });
    return last === toReal ? axes.reduce(along, x) : axes.reduceRight(along, x);
  };

/** The discrete Fourier transform along one axis, in O(n log n) for every length. */
export const fft: Transform1d = /* @__PURE__ */ alongOne("fft", -1, whole);
/** The inverse of `fft`. */
export const ifft: Transform1d = /* @__PURE__ */ alongOne("ifft", 1, whole);
/** The transform of a real signal, without the negative frequencies, which mirror the others. */
export const rfft: Transform1d = /* @__PURE__ */ alongOne("rfft", -1, fromReal);
/** The inverse of `rfft`. Give `n` for a signal of odd length. */
export const irfft: Transform1d = /* @__PURE__ */ alongOne("irfft", 1, toReal);
/** The real spectrum of a signal with Hermitian symmetry, from its first half. Give `n` for an odd length. */
export const hfft: Transform1d = /* @__PURE__ */ alongOne("hfft", -1, toReal);
/** The inverse of `hfft`. */
export const ihfft: Transform1d = /* @__PURE__ */ alongOne("ihfft", 1, fromReal);
/** The transform along two axes, by default the last two. */
export const fft2: TransformNd = /* @__PURE__ */ alongSeveral("fft2", -1, whole, [-2, -1]);
/** The inverse of `fft2`. */
export const ifft2: TransformNd = /* @__PURE__ */ alongSeveral("ifft2", 1, whole, [-2, -1]);
/** `fft2` of a real signal, without the negative frequencies of the last of the axes. */
export const rfft2: TransformNd = /* @__PURE__ */ alongSeveral("rfft2", -1, fromReal, [-2, -1]);
/** The inverse of `rfft2`. Give `s` if the last length is odd. */
export const irfft2: TransformNd = /* @__PURE__ */ alongSeveral("irfft2", 1, toReal, [-2, -1]);
/** The transform along several axes, by default all. */
export const fftn: TransformNd = /* @__PURE__ */ alongSeveral("fftn", -1, whole);
/** The inverse of `fftn`. */
export const ifftn: TransformNd = /* @__PURE__ */ alongSeveral("ifftn", 1, whole);
/** `fftn` of a real signal, without the negative frequencies of the last of the axes. */
export const rfftn: TransformNd = /* @__PURE__ */ alongSeveral("rfftn", -1, fromReal);
/** The inverse of `rfftn`. Give `s` if the last length is odd. */
export const irfftn: TransformNd = /* @__PURE__ */ alongSeveral("irfftn", 1, toReal);
