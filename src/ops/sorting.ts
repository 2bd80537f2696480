// Ops that put the entries along one axis in order.
import { strict } from "../core/calls.js";
import { checkFlag, checkInteger, checkOptions } from "../core/checks.js";
import { misuse } from "../core/errors.js";
import { checkAxisOrLast } from "../core/shape.js";
import type { Tensor, TensorLike } from "../dispatch/tensor.js";
import type { Ordering } from "../kernels/sort/sort.js";
import { gather } from "../primitives/indexing.js";
import { firstInOrder, orderOf, sorted } from "../primitives/sorting.js";
import { refuseMask } from "./masks.js";
import { asTensor, refuseComplex } from "./operands.js";

/** The options of `sort` and `argsort`. */
export interface SortOptions {
  descending?: boolean;
}

function ordering(op: string, x: TensorLike, axis: number | undefined, options?: SortOptions): [Tensor, Ordering] {
  const source = refuseMask(op, refuseComplex(op, asTensor(op, x)));
  const descending = checkFlag(op, "descending", checkOptions(op, options, ["descending"]).descending);
  return [source, { axis: checkAxisOrLast(op, axis, source), descending }];
}

/** The int32 indices that sort along an axis. Ties keep their order, and NaN counts as the largest value. */
export const argsort = /* @__PURE__ */ strict(
  "argsort",
  (x: TensorLike, axis?: number, options?: SortOptions): Tensor => orderOf(...ordering("argsort", x, axis, options)),
);

/** The elements sorted along an axis, by default the last. NaN counts as the largest value. */
export const sort = /* @__PURE__ */ strict(
  "sort",
  (x: TensorLike, axis?: number, options?: SortOptions): Tensor => sorted(...ordering("sort", x, axis, options)),
);

/** The `k` largest entries along an axis, in order, and their indices. With `largest: false`, the smallest. */
export const topk = /* @__PURE__ */ strict(
  "topk",
  (x: TensorLike, k: number, axis?: number, options?: { largest?: boolean }): { values: Tensor; indices: Tensor } => {
    const descending = checkFlag("topk", "largest", checkOptions("topk", options, ["largest"]).largest, true);
    const [source, order] = ordering("topk", x, axis, { descending });
    const along = order.axis;
    if (checkInteger("topk", "k", k, 0) > source.shape[along]) {
      throw misuse("topk")`axis ${along} of ${source} has fewer than ${k} entries`;
    }
    const indices = firstInOrder(source, k, order);
    return { values: gather(source, indices, along), indices };
  },
);
