// Convolution and correlation of vectors.

import { checkChoice, checkOptions } from "../../core/checks.js";
import { isComplex, isInexact } from "../../core/dtype.js";
import { misuse } from "../../core/errors.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { reshape } from "../../primitives/layout.js";
import { cast, copy } from "../../primitives/map.js";
import { padLast, slidingSums } from "../../primitives/sliding.js";
import { add, complex, sub } from "../binary.js";
import { refuseMask } from "../masks.js";
import { promoted, workingDtype } from "../operands.js";
import { throughFloat64 } from "../promotion.js";
import { flip } from "../shape.js";
import { conj, imag, real } from "../unary.js";

/** The options of `convolve` and `correlate`. */
export interface ConvolveOptions {
  /** Which shifts to keep: all with any overlap, as many as the longer vector has entries, or those with whole overlap. */
  mode?: "full" | "same" | "valid";
}

type Mode = NonNullable<ConvolveOptions["mode"]>;

function sums(x: Tensor, weights: Tensor): Tensor {
  const { dtype } = x;
  if (isComplex(dtype)) {
    const [a, b, c, d] = [real(x), imag(x), real(weights), imag(weights)];
    return complex(sub(sums(a, c), sums(b, d)), add(sums(a, d), sums(b, c)));
  }
  const working = isInexact(dtype) || dtype === "int64" ? workingDtype(dtype) : "int32";
  return cast(slidingSums(cast(x, working), cast(weights, working)), dtype);
}

function slideAlong(longer: Tensor, shorter: Tensor, mode: Mode): Tensor {
  const reach = shorter.size - 1;
  const [before, after] = { full: [reach, reach], same: [reach - (reach >> 1), reach >> 1], valid: [0, 0] }[mode];
  return sums(padLast(longer, before, after), shorter);
}

function prepare(
  op: string,
  operands: TensorLike[],
  options: ConvolveOptions | undefined,
  usual: Mode,
): [Tensor, Tensor, Mode] {
  const { mode = usual } = checkOptions(op, options, ["mode"]);
  const [a, v] = promoted(op, operands).map((x) => {
    if (x.ndim > 1 || x.size === 0)
      throw misuse(op)`it takes two vectors that are not empty, got ${x}. For many, use vmap.`;
    return reshape(refuseMask(op, x), [x.size]);
  });
  return [a, v, checkChoice(op, "mode", mode, ["full", "same", "valid"])];
}

/**
 * The convolution of two vectors. The mode is "full" by default.
 * @example pb.convolve(signal, [0.25, 0.5, 0.25], { mode: "same" })
 */
export function convolve(a: TensorLike, v: TensorLike, options?: ConvolveOptions): Tensor {
  const precise = throughFloat64("convolve", [a, v], (x, y) => convolve(x, y, options));
  if (precise) return precise;
  const [x, y, mode] = prepare("convolve", [a, v], options, "full");
  return x.size >= y.size ? slideAlong(x, flip(y), mode) : slideAlong(y, flip(x), mode);
}

/** Σ a[n + k] × conj(v[n]) for each shift k. The mode is "valid" by default. */
export function correlate(a: TensorLike, v: TensorLike, options?: ConvolveOptions): Tensor {
  const precise = throughFloat64("correlate", [a, v], (x, y) => correlate(x, y, options));
  if (precise) return precise;
  const [x, given, mode] = prepare("correlate", [a, v], options, "valid");
  const y = isComplex(given.dtype) ? conj(given) : given;
  return x.size >= y.size ? slideAlong(x, y, mode) : copy(flip(slideAlong(y, x, mode)));
}
