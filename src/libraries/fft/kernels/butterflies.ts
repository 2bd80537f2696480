// Transforms of a few points, written out as straight code. Each lane belongs to another line.
import { range } from "../../../core/shape.js";
import type { Vector, VectorLike } from "../../../language/values.js";
import { rootOfUnity } from "./tables.js";

/** A complex number in each lane. */
export interface Point {
  readonly re: Vector;
  readonly im: Vector;
}

const add = (a: Point, b: Point): Point => ({ re: a.re.add(b.re), im: a.im.add(b.im) });
const sub = (a: Point, b: Point): Point => ({ re: a.re.sub(b.re), im: a.im.sub(b.im) });
const scale = (a: Point, factor: number): Point => ({ re: a.re.mul(factor), im: a.im.mul(factor) });
const addScaled = (total: Point, a: Point, factor: number): Point => ({
  re: a.re.mulAdd(factor, total.re),
  im: a.im.mulAdd(factor, total.im),
});

/** a − ib and a + ib. */
const withQuarterTurn = (a: Point, b: Point): [Point, Point] => [
  { re: a.re.add(b.im), im: a.im.sub(b.re) },
  { re: a.re.sub(b.im), im: a.im.add(b.re) },
];

/** The product with re + i im. */
export function times(a: Point, re: VectorLike, im: VectorLike): Point {
  return { re: a.im.negMulAdd(im, a.re.mul(re)), im: a.re.mulAdd(im, a.im.mul(re)) };
}

/** Joins the transforms of the even and of the odd points. */
function evenButterfly(points: readonly Point[]): Point[] {
  const [evens, odds] = [0, 1].map((parity) => butterfly(points.filter((_, j) => j % 2 === parity)));
  const pairs = evens.map((even, k) => {
    if (4 * k === points.length) return withQuarterTurn(even, odds[k]);
    const [cos, sin] = rootOfUnity(k, points.length);
    const turned = k === 0 ? odds[k] : times(odds[k], cos, -sin);
    return [add(even, turned), sub(even, turned)];
  });
  return [0, 1].flatMap((half) => pairs.map((pair) => pair[half]));
}

/** Points j and n − j share their cosines and sines, and so do frequencies k and n − k: a quarter of the products. */
function oddButterfly(points: readonly Point[]): Point[] {
  const size = points.length;
  const firstHalf = range((size - 1) / 2).map((j) => j + 1);
  const sums = firstHalf.map((j) => add(points[j], points[size - j]));
  const differences = firstHalf.map((j) => sub(points[j], points[size - j]));
  const pairs = firstHalf.map((k) => {
    const roots = firstHalf.map((j) => rootOfUnity(j * k, size));
    let cosines = points[0];
    let sines = scale(differences[0], roots[0][1]);
    for (const [j, [cos, sin]] of roots.entries()) {
      cosines = addScaled(cosines, sums[j], cos);
      if (j > 0) sines = addScaled(sines, differences[j], sin);
    }
    return withQuarterTurn(cosines, sines);
  });
  return [sums.reduce(add, points[0]), ...pairs.map(([low]) => low), ...pairs.map(([, high]) => high).reverse()];
}

/** The forward transform of any number of points. */
export function butterfly(points: readonly Point[]): Point[] {
  return points.length % 2 === 0 ? evenButterfly(points) : oddButterfly(points);
}
