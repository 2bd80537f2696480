// Drawing without replacement.
import { apply } from "../dispatch/apply.js";
import type { Primitive } from "../dispatch/primitive.js";
import type { Tensor } from "../dispatch/tensor.js";
import { onHost } from "../engines/launch.js";
import { transformLines } from "../kernels/plain/runs.js";
import { overStacks } from "./families.js";

/** The first steps of Fisher and Yates's shuffle of 0 to `length` − 1. */
function shuffleStart(length: number, uniforms: Float64Array, picks: Float64Array): void {
  // How far each entry is from the one that began in its place. Few draws touch so few that a table is quicker.
  const shifts: Record<number, number> = length > 64 * picks.length ? {} : new Int32Array(length);
  for (let i = 0; i < picks.length; i++) {
    const other = i + Math.floor(uniforms[i] * (length - i));
    picks[i] = other + (shifts[other] ?? 0);
    shifts[other] = i + (shifts[i] ?? 0) - other;
  }
}

const distinctPrimitive: Primitive<{ readonly length: number }> = /* @__PURE__ */ overStacks("choice", {
  infer: ([{ shape }]) => [{ shape, dtype: "int32" }],
  kernel: ([x], [y], { length }) =>
    onHost([x], [y], () =>
      transformLines([x], [y], x.shape.length - 1, ([uniforms], [picks]) =>
        shuffleStart(length, uniforms as Float64Array, picks as Float64Array),
      ),
    ),
  isConstant: true,
});

/** A different int32 below `length` for each of a vector of uniform draws. */
export const distinctBelow = (length: number, uniforms: Tensor): Tensor =>
  apply(distinctPrimitive, [uniforms], { length })[0];
