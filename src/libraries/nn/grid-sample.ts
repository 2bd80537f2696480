// Sampling of images and volumes at given places, with gradients for both.
import { checkChoice, checkFlag, checkOptions } from "../../core/checks.js";
import type { DType } from "../../core/dtype.js";
import { misuse } from "../../core/errors.js";
import { range, sizeOf } from "../../core/shape.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { type Expr, scalar } from "../../formulas/expr.js";
import { defineFormula, type Formula } from "../../formulas/formula.js";
import { get } from "../../ops/indexing.js";
import { refuseMask } from "../../ops/masks.js";
import { gather } from "../../primitives/indexing.js";
import { broadcast, reshape } from "../../primitives/layout.js";
import { map } from "../../primitives/map.js";
import { inFloats } from "./floats.js";

/** The options of `gridSample`. */
export interface GridSampleOptions {
  /** "bilinear" by default, which is trilinear for volumes. */
  mode?: "bilinear" | "nearest" | "bicubic";
  /** What lies beyond the edge: "zeros" by default. */
  paddingMode?: "zeros" | "border" | "reflection";
  /** Whether −1 and 1 are the centres of the corner pixels, rather than their outer edges. */
  alignCorners?: boolean;
}

type Sampling = Required<GridSampleOptions>;

/** A place on one axis, brought inside by the padding. As in PyTorch, the edge itself passes no gradient. */
function padded(place: Expr, length: Expr, { paddingMode, alignCorners }: Sampling): Expr {
  if (paddingMode === "zeros") return place;
  const last = length.sub(1);
  let inside = place;
  if (paddingMode === "reflection") {
    const [edge, span] = alignCorners ? [0, last.call("maximum", 1)] : [-0.5, length];
    const distance = place.sub(edge).abs();
    const periods = distance.div(span.mul(2)).call("round");
    inside = distance.sub(periods.mul(span).mul(2)).abs().add(edge);
  }
  return inside.greater(0).select(inside.less(last).select(inside, last), 0);
}

/** The pixels around a coordinate from −1 to 1 on one axis, each with its weight. */
function tapsAlong(coordinate: Expr, length: Expr, how: Sampling): [pixel: Expr, weight: Expr][] {
  const share = coordinate.add(1).mul(0.5);
  const unpadded = how.alignCorners ? share.mul(length.sub(1)) : share.mul(length).sub(0.5);
  const place = how.mode === "bicubic" ? unpadded : padded(unpadded, length, how);
  if (how.mode === "nearest") return [[place.call("round"), place.like(1)]];
  const below = place.call("floor");
  const t = place.sub(below);
  if (how.mode === "bilinear") return [t.rsub(1), t].map((weight, i) => [below.add(i), weight]);
  const near = (d: Expr): Expr => d.mul(1.25).sub(2.25).mul(d.square()).add(1);
  const far = (d: Expr): Expr => d.mul(d.rsub(1).square()).mul(-0.75);
  return [far(t), near(t), near(t.rsub(1)), far(t.rsub(1))].map((weight, i) => [
    padded(below.add(i - 1), length, how),
    weight,
  ]);
}

/** From the coordinates on each axis, to the flat index, the weight and the presence of every pixel that counts. */
function defineTaps(dtype: DType, rank: number, how: Sampling): Formula {
  return defineFormula("gridSample", Array(rank).fill(dtype), (...coordinates: Expr[]) => {
    const axes = coordinates.map((coordinate, axis) => {
      const length = scalar(axis, dtype);
      return tapsAlong(coordinate, length, how).map(([pixel, weight]) => {
        const isInside = pixel.greaterEqual(0).and(pixel.less(length));
        return { index: isInside.select(pixel, 0).cast("int32"), weight, isInside, length: length.cast("int32") };
      });
    });
    const corners = axes.reduce((outer, inner) =>
      outer.flatMap((a) =>
        inner.map((b) => ({
          ...b,
          index: a.index.mul(b.length).add(b.index),
          weight: a.weight.mul(b.weight),
          isInside: a.isInside.and(b.isInside),
        })),
      ),
    );
    return corners.flatMap(({ index, weight, isInside }) => [index, weight, isInside]);
  });
}

/** The sum of pixels, each given with its weight and presence. One that lies outside counts as 0 even if it is NaN. */
function defineBlend(dtype: DType, corners: number): Formula {
  const dtypes = range(corners).flatMap((): DType[] => [dtype, dtype, "bool"]);
  return defineFormula("gridSample", dtypes, (...all: Expr[]) => {
    const terms = range(corners).map((i) => all[3 * i + 2].select(all[3 * i].mul(all[3 * i + 1]), 0));
    return [terms.reduce((a, b) => a.add(b))];
  });
}

const formulas = /* @__PURE__ */ new Map<string, readonly [taps: Formula, blend: Formula]>();

function formulasFor(dtype: DType, rank: number, how: Sampling): readonly [taps: Formula, blend: Formula] {
  const key = `${dtype} ${rank} ${Object.values(how)}`;
  let pair = formulas.get(key);
  if (!pair) {
    const taps = defineTaps(dtype, rank, how);
    pair = [taps, defineBlend(dtype, taps.results.length / 3)];
    formulas.set(key, pair);
  }
  return pair;
}

/**
 * Samples [batch, channels, height, width] at the places in `grid`, [batch, rows, columns, 2], and gives [batch,
 * channels, rows, columns]. A place is (x, y), each from −1 to 1. Volumes have one more axis and places (x, y, z).
 */
export function gridSample(input: TensorLike, grid: TensorLike, options?: GridSampleOptions): Tensor {
  const op = "gridSample";
  const given = checkOptions(op, options, ["mode", "paddingMode", "alignCorners"]);
  const how: Sampling = {
    mode: checkChoice(op, "mode", given.mode ?? "bilinear", ["bilinear", "nearest", "bicubic"]),
    paddingMode: checkChoice(op, "paddingMode", given.paddingMode ?? "zeros", ["zeros", "border", "reflection"]),
    alignCorners: checkFlag(op, "alignCorners", given.alignCorners),
  };
  return inFloats(op, [input, grid], (x, other) => {
    const places = refuseMask(op, other ?? x);
    const [batch, channels, ...lengths] = refuseMask(op, x).shape;
    const rank = lengths.length;
    const isPaired = other && places.ndim === x.ndim && places.shape[0] === batch && places.shape[rank + 1] === rank;
    if (!isPaired || lengths.includes(0) || (rank !== 2 && (rank !== 3 || how.mode === "bicubic"))) {
      throw misuse(op)`expected [batch, channels, height, width] and a grid [batch, rows, columns, 2], or unless bicubic
        the like for volumes; got ${x} and ${other}`;
    }
    const [taps, blend] = formulasFor(x.dtype, rank, how);
    const count = sizeOf(places.shape.slice(1, -1));
    const list = reshape(places, [batch, 1, count, rank]);
    const coordinates = range(rank).map((axis) => get(list, "...", rank - 1 - axis));
    const pixels = reshape(x, [batch, channels, sizeOf(lengths)]);
    const terms = map(taps, coordinates, lengths).map((part, i) =>
      i % 3 === 0 ? gather(pixels, broadcast(part, [batch, channels, count]), 2) : part,
    );
    return reshape(map(blend, terms)[0], [batch, channels, ...places.shape.slice(1, -1)]);
  });
}
