// Ops that go along one axis in order.
import { strict } from "../core/calls.js";
import { checkFlag, checkInteger, checkOptions } from "../core/checks.js";
import { misuse } from "../core/errors.js";
import { checkAxisOrLast } from "../core/shape.js";
import { apply } from "../dispatch/apply.js";
import type { Tensor, TensorLike } from "../dispatch/tensor.js";
import { gather } from "../primitives/indexing.js";
import { hold } from "../primitives/layout.js";
import { cast, copy } from "../primitives/map.js";
import { join } from "../primitives/partition.js";
import { sumDtypeOf } from "../primitives/reduce.js";
import { argsortPrimitive, cumsumPrimitive } from "../primitives/sequences.js";
import { narrow } from "../primitives/slices.js";
import { mul } from "./binary.js";
import { filledWith, masked, refuseMask } from "./masks.js";
import { asTensor, refuseComplex } from "./operands.js";
import { widestLike } from "./reductions.js";

/** Running sums along an axis, by default the last. Those of integers are int64. */
export const cumsum = /* @__PURE__ */ strict("cumsum", (x: TensorLike, axis?: number): Tensor => {
  const source = asTensor("cumsum", x);
  const params = { axis: checkAxisOrLast("cumsum", axis, source), backward: false };
  return masked(apply(cumsumPrimitive, [cast(filledWith(source, 0), sumDtypeOf(source))], params)[0], source.invalid);
});

/** Running products along an axis, by default the last. Their gradient needs no division, and is right at 0. */
export const cumprod = /* @__PURE__ */ strict("cumprod", (x: TensorLike, axis?: number): Tensor => {
  const source = asTensor("cumprod", x);
  const along = checkAxisOrLast("cumprod", axis, source);
  const length = source.shape[along];
  let products = cast(filledWith(source, 1), widestLike(source));
  // After each round, an entry is the product of twice as many.
  for (let reach = 1; reach < length; reach *= 2) {
    const longer = mul(narrow(products, along, reach, length - reach), narrow(products, along, 0, length - reach));
    products = join([narrow(products, along, 0, reach), longer], along);
  }
  return masked(copy(products, sumDtypeOf(source)), source.invalid);
});

/** The options of `sort` and `argsort`. */
export interface SortOptions {
  descending?: boolean;
}

function ordering(
  op: string,
  x: TensorLike,
  axis: number | undefined,
  options?: SortOptions,
): [x: Tensor, order: Tensor, axis: number] {
  const source = refuseMask(op, refuseComplex(op, asTensor(op, x)));
  const descending = checkFlag(op, "descending", checkOptions(op, options, ["descending"]).descending);
  const along = checkAxisOrLast(op, axis, source);
  return [source, apply(argsortPrimitive, [hold(source)], { axis: along, descending })[0], along];
}

/** The int32 indices that sort along an axis. Ties keep their order, and NaN counts as the largest value. */
export const argsort = /* @__PURE__ */ strict(
  "argsort",
  (x: TensorLike, axis?: number, options?: SortOptions): Tensor => ordering("argsort", x, axis, options)[1],
);

/** The elements sorted along an axis, by default the last. NaN counts as the largest value. */
export const sort = /* @__PURE__ */ strict(
  "sort",
  (x: TensorLike, axis?: number, options?: SortOptions): Tensor => gather(...ordering("sort", x, axis, options)),
);

/** The `k` largest entries along an axis, in order, and their indices. With `largest: false`, the smallest. */
export const topk = /* @__PURE__ */ strict(
  "topk",
  (x: TensorLike, k: number, axis?: number, options?: { largest?: boolean }): { values: Tensor; indices: Tensor } => {
    const descending = checkFlag("topk", "largest", checkOptions("topk", options, ["largest"]).largest, true);
    const [source, order, along] = ordering("topk", x, axis, { descending });
    if (checkInteger("topk", "k", k, 0) > source.shape[along]) {
      throw misuse("topk")`axis ${along} of ${source} has fewer than ${k} entries`;
    }
    const indices = copy(narrow(order, along, 0, k));
    return { values: gather(source, indices, along), indices };
  },
);
