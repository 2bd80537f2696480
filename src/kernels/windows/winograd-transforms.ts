// Winograd's F(2 × 2, 3 × 3): a square of 2 × 2 outputs from 16 products instead of 36. Filters and squares of 4 × 4
// pixels are each transformed into 16 components, and each component is one matrix product over the channels. The
// transforms only add and halve, and an output depends on no pixel outside its window, so accuracy is that of the direct
// sum. The larger forms, which save more, have neither property.
import { range } from "../../core/shape.js";
import type { Vector } from "../../language/values.js";

/** Of a filter, or of a square of pixels. */
export const COMPONENTS = 16;

type Transform = (values: readonly Vector[]) => Vector[];

/** From 4 pixels to their components. */
export const ofPixels: Transform = ([a, b, c, d]) => [a.sub(c), b.add(c), c.sub(b), b.sub(d)];
/** From 3 taps to their components. */
export const ofTaps: Transform = ([a, b, c]) => [a, a.add(c).add(b).mul(0.5), a.add(c).sub(b).mul(0.5), c];
/** From the products of components to 2 outputs. */
export const ofProducts: Transform = ([a, b, c, d]) => [a.add(b).add(c), b.sub(c).sub(d)];

/** Applies a transform along the rows of a square and then down its columns. Both are in row-major order. */
export function bothWays(transform: Transform, side: number, entry: (index: number) => Vector): Vector[] {
  const rows = range(side).map((i) => transform(range(side).map((j) => entry(i * side + j))));
  const columns = rows[0].map((_, j) => transform(rows.map((row) => row[j])));
  return columns[0].flatMap((_, i) => columns.map((column) => column[i]));
}
