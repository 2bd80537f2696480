// The products that are elementwise ones in disguise.

import { strict } from "../../core/calls.js";
import { misuse } from "../../core/errors.js";
import { checkAxisOrLast, checkSize } from "../../core/shape.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { mul } from "../binary.js";
import { elementwise } from "../elementwise.js";
import { stack } from "../joining.js";
import { reshapeMasked } from "../masks.js";
import { promoted } from "../operands.js";
import { throughFloat64 } from "../promotion.js";
import { unstack } from "./stacking.js";

/** The Kronecker product: a block for each element of `a`, which is that element times `b`. */
export const kron = /* @__PURE__ */ strict("kron", (a: TensorLike, b: TensorLike): Tensor => {
  const [x, y] = promoted("kron", [a, b]);
  const rank = Math.max(x.ndim, y.ndim);
  const [blocks, block] = [x, y].map(({ shape }) => [...Array<number>(rank - shape.length).fill(1), ...shape]);
  const shape = blocks.map((count, axis) => count * block[axis]);
  checkSize("kron", shape);
  const [outer, inner] = [blocks.flatMap((count) => [count, 1]), block.flatMap((length) => [1, length])];
  return reshapeMasked(mul(reshapeMasked(x, outer), reshapeMasked(y, inner)), shape);
});

const minor = /* @__PURE__ */ elementwise({
  name: "cross",
  domain: "numeric",
  real: (a, b, c, d) => a.mul(b).sub(c.mul(d)),
  complex: (a, b, c, d) => a.mul(b).sub(c.mul(d)),
});

/** The cross product of vectors of length 3 along an axis, by default the last. The other axes broadcast. */
export const cross = /* @__PURE__ */ strict("cross", (a: TensorLike, b: TensorLike, axis?: number): Tensor => {
  const precise = throughFloat64("cross", [a, b], (x, y) => cross(x, y, axis));
  if (precise) return precise;
  const [u, v] = promoted("cross", [a, b]).map((x) => {
    const along = checkAxisOrLast("cross", axis, x);
    if (x.shape[along] !== 3) throw misuse("cross")`axis ${along} of ${x} must have length 3`;
    return unstack(x, along);
  });
  const component = (i: number, j: number): Tensor => minor(u[i], v[j], u[j], v[i]);
  return stack([component(1, 2), component(2, 0), component(0, 1)], axis ?? -1);
});
