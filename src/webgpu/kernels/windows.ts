// Where the taps of a sliding window fall in an image of two axes.
import type { Window } from "../../kernels/windows/window.js";
import type { Shader } from "../wgsl/shader.js";

/** Arguments as a vector. */
export const pairOf = (shader: Shader, values: readonly number[]): string =>
  `vec2(${values.map((value) => shader.int(value))})`;

/** Clamps the pair `name` to a grid of these lengths, and tells in `isInside` whether it was in it. */
const confine = (shader: Shader, name: string, lengths: readonly number[], also = "true"): string =>
  `let ${name} = clamp(unclamped, vec2(0), ${pairOf(shader, lengths)} - 1);
  let isInside = all(${name} == unclamped) && ${also};`;

/** Defines `pixel`, which a tap sees at a place of the output, and `isInside`, which is false for padding. */
export function pixelUnder(
  shader: Shader,
  { stride, dilation, before }: Window,
  place: string,
  tap: string,
  lengths: readonly number[],
): string {
  return `let unclamped = ${place} * vec2(${stride}) + ${tap} * vec2(${dilation}) - ${pairOf(shader, before)};
    ${confine(shader, "pixel", lengths)}`;
}

/** Defines `place`, the place of the output at which a tap sees a pixel, and `isInside`, whether there is one. */
export function placeOver(
  shader: Shader,
  { stride, dilation, before }: Window,
  pixel: string,
  tap: string,
  lengths: readonly number[],
): string {
  return `let corner = ${pixel} + ${pairOf(shader, before)} - ${tap} * vec2(${dilation});
    let unclamped = corner / vec2(${stride});
    ${confine(shader, "place", lengths, `all(unclamped * vec2(${stride}) == corner)`)}`;
}
