// Directions of vectors, and the angles between them.

import { checkNumber, checkOptions } from "../../core/checks.js";
import { type Axes, broadcastShapes, checkAxis } from "../../core/shape.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { elementwise } from "../../ops/elementwise.js";
import { masked, unionOf } from "../../ops/masks.js";
import { norm } from "../../ops/norm.js";
import { promoted } from "../../ops/operands.js";
import { broadcastTo } from "../../ops/shape.js";
import { vecdot } from "../linalg/measures.js";
import { inFloats } from "./floats.js";

const scaledDown = /* @__PURE__ */ elementwise({
  name: "normalize",
  domain: "inexact",
  real: (x, length, eps) => x.div(length.less(eps).select(eps, length)),
});

const direction = (x: Tensor, axis: Axes, ord: number, eps: number): Tensor =>
  scaledDown(x, norm(x, axis, { ord, keepdims: true }), eps);

/** Divides the vectors along an axis by their `p`-norm (2), or by `eps` (1e-12) where that is larger. */
export function normalize(x: TensorLike, axis: Axes = 1, options?: { p?: number; eps?: number }): Tensor {
  const { p = 2, eps = 1e-12 } = checkOptions("normalize", options, ["p", "eps"]);
  checkNumber("normalize", "p", p);
  return inFloats("normalize", [x], (y) => direction(y, axis, p, checkNumber("normalize", "eps", eps, 0)));
}

/** The cosine of the angle between vectors along an axis. The operands broadcast, and a norm counts as at least `eps`. */
export function cosineSimilarity(a: TensorLike, b: TensorLike, axis = 1, options?: { eps?: number }): Tensor {
  const op = "cosineSimilarity";
  const eps = checkNumber(op, "eps", checkOptions(op, options, ["eps"]).eps ?? 1e-8, 0);
  return inFloats(op, promoted(op, [a, b]), (x, y) => {
    const pair = [x, y as Tensor];
    const shape = broadcastShapes(op, pair);
    const along = checkAxis(op, axis, { shape, dtype: x.dtype });
    // Each norm is over the entries that are valid in both.
    const mask = unionOf(
      pair.map((z) => z.invalid),
      shape,
    );
    const [u, v] = pair.map((z) => {
      const own = mask
        ? shape
        : shape.map((length, i) => (i === along ? length : (z.shape[i - shape.length + z.ndim] ?? 1)));
      return masked(broadcastTo(z, own), mask);
    });
    // With one of the two scaled first, no product overflows.
    return scaledDown(vecdot(direction(u, along, 2, eps), v, along), norm(v, along), eps);
  });
}
