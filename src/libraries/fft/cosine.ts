// The discrete cosine transforms, with SciPy's conventions. Each is the real part of a Fourier transform, with a
// weight on each entry before it and after it.
import { checkChoice, checkOptions } from "../../core/checks.js";
import { complexOf, isComplex, realOf } from "../../core/dtype.js";
import { misuse } from "../../core/errors.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { tensorOf } from "../../dispatch/tensor.js";
import type { Complex } from "../../formulas/complex.js";
import { complex } from "../../ops/binary.js";
import { takeChecked } from "../../primitives/indexing.js";
import { mapper } from "../../primitives/map.js";
import { rootOfUnity, table } from "./kernels/tables.js";
import { alongAxisOf, asSignal, cropped, type FftOptions, paramsFor, transform } from "./primitive.js";

/** The options of `dct` and `idct`. With the norm "ortho", the transform's matrix is orthogonal. */
export interface DctOptions extends FftOptions {
  /** 2 by default. */
  type?: 1 | 2 | 3 | 4;
}

/** One transform of a real signal that has its full length `n`. */
interface Job {
  readonly axis: number;
  readonly n: number;
  readonly scale: number;
  readonly isOrthogonal: boolean;
}

/** Entry j is weighted by `size(j)` times exp(−πi × `eighths(j)` / 4n). Without `eighths`, the weights are real. */
interface Weights {
  size(j: number): number;
  eighths?(j: number): number;
}

/** The weights as a cached tensor that lies along the axis. */
function weights(name: string, x: Tensor, job: Job, { size, eighths }: Weights): Tensor {
  const dtype = eighths ? complexOf(x.dtype) : x.dtype;
  const constants = table(`dct ${name} ${job.isOrthogonal}`, dtype, [job.n], ({ storage: { array } }) => {
    for (let j = 0; j < job.n; j++) {
      if (!eighths) array[j] = size(j);
      else {
        const [cos, sin] = rootOfUnity(eighths(j), 8 * job.n);
        [array[2 * j], array[2 * j + 1]] = [size(j) * cos, -size(j) * sin];
      }
    }
  });
  return alongAxisOf(x, job.axis, constants);
}

/** The first `n` frequencies of a signal padded to `length`, or their real parts. */
const spectrum = (x: Tensor, { axis, n, scale }: Job, length: number, kind: "real" | "complex"): Tensor =>
  transform(x, { axis, length, sign: -1, scale, count: n, dtype: (kind === "real" ? realOf : complexOf)(x.dtype) });

const realOfProduct = /* @__PURE__ */ mapper("dct", (a: Complex, b: Complex) => a.re.mul(b.re).sub(a.im.mul(b.im)));

/** Makhoul's order, which halves the length of the transform: the even entries, and then the odd ones backward. */
function reordered(x: Tensor, { axis, n }: Job, isInverse: boolean): Tensor {
  const order = table(`dct order ${isInverse}`, "int32", [n], ({ storage: { array } }) => {
    for (let j = 0; j < n; j++) {
      const place = j % 2 === 0 ? j / 2 : n - (j + 1) / 2;
      array[isInverse ? j : place] = isInverse ? place : j;
    }
  });
  return takeChecked(x, tensorOf(order), axis);
}

const TYPES: Record<1 | 2 | 3 | 4, (x: Tensor, job: Job) => Tensor> = {
  1(x, job) {
    const isEnd = (j: number): boolean => j === 0 || j === job.n - 1;
    const before = weights("1", x, job, { size: (j) => (isEnd(j) ? (job.isOrthogonal ? Math.SQRT2 : 1) : 2) });
    const y = spectrum(x.mul(before), job, 2 * (job.n - 1), "real");
    return job.isOrthogonal ? y.mul(weights("1 after", x, job, { size: (k) => (isEnd(k) ? Math.SQRT1_2 : 1) })) : y;
  },
  2(x, job) {
    const size = (k: number): number => (k === 0 && job.isOrthogonal ? Math.SQRT2 : 2);
    const after = weights("2", x, job, { size, eighths: (k) => 2 * k });
    return realOfProduct([spectrum(reordered(x, job, false), job, job.n, "complex"), after]);
  },
  3(x, job) {
    const size = (j: number): number => (j > 0 ? 2 : job.isOrthogonal ? Math.SQRT2 : 1);
    const before = weights("3", x, job, { size, eighths: (j) => 2 * j });
    return reordered(spectrum(x.mul(before), job, job.n, "real"), job, true);
  },
  4(x, job) {
    const before = weights("4", x, job, { size: () => 1, eighths: (j) => 2 * j });
    const after = weights("4 after", x, job, { size: () => 2, eighths: (k) => 2 * k + 1 });
    return realOfProduct([spectrum(x.mul(before), job, 2 * job.n, "complex"), after]);
  },
};

const INVERSE_TYPES = { 1: 1, 2: 3, 3: 2, 4: 4 } as const;

function cosineTransform(op: string, isInverse: boolean, given: TensorLike, options?: DctOptions): Tensor {
  const { type: wanted = 2, ...others } = checkOptions(op, options, ["type", "n", "axis", "norm"]);
  const type = checkChoice(op, "type", wanted, [1, 2, 3, 4]);
  const signal = asSignal(op, given);
  const { axis, length: n } = paramsFor(op, signal, -1, others);
  if (type === 1 && n < 2) throw misuse(op)`type 1 needs a length of at least 2`;
  // It is scaled as the Fourier transform of the mirrored signal would be.
  const { scale } = paramsFor(op, signal, isInverse ? 1 : -1, { ...others, n: 2 * (type === 1 ? n - 1 : n) });
  const job = { axis, n, scale, isOrthogonal: others.norm === "ortho" };
  const short = cropped(signal, axis, n);
  const missing = n - short.shape[axis];
  const x = missing > 0 ? short.pad(short.shape.map((_, i): [number, number] => [0, i === axis ? missing : 0])) : short;
  const ofReal = (y: Tensor): Tensor => TYPES[isInverse ? INVERSE_TYPES[type] : type](y, job);
  return isComplex(x.dtype) ? complex(ofReal(x.real()), ofReal(x.imag())) : ofReal(x);
}

/**
 * The discrete cosine transform along one axis, in O(n log n) for every length.
 * @example fft.dct(frames, { norm: "ortho" })
 */
export const dct = (x: TensorLike, options?: DctOptions): Tensor => cosineTransform("dct", false, x, options);
/** The inverse of `dct` with the same options. */
export const idct = (x: TensorLike, options?: DctOptions): Tensor => cosineTransform("idct", true, x, options);
