// Ops that carry a result along one axis, by default the last. They skip an invalid entry, and leave it invalid.
import { strict } from "../core/calls.js";
import { inexactOf } from "../core/dtype.js";
import { checkAxisOrLast } from "../core/shape.js";
import type { Tensor, TensorLike } from "../dispatch/tensor.js";
import { runningSum, scanned } from "../primitives/scans.js";
import { skipping, skippingForExtreme, underMasks } from "./masks.js";
import { asTensor, converted, refuseComplex } from "./operands.js";

/** Running sums along an axis, by default the last. Those of integers are int64. */
export const cumsum = /* @__PURE__ */ strict("cumsum", (x: TensorLike, axis?: number): Tensor => {
  const source = asTensor("cumsum", x);
  const along = checkAxisOrLast("cumsum", axis, source);
  return underMasks(skipping(0), [source], (terms) => runningSum(terms, along));
});

/** Running products along an axis, by default the last. Their gradient needs no division, and is right at 0. */
export const cumprod = /* @__PURE__ */ strict("cumprod", (x: TensorLike, axis?: number): Tensor => {
  const source = asTensor("cumprod", x);
  const along = checkAxisOrLast("cumprod", axis, source);
  return underMasks(skipping(1), [source], (factors) =>
    scanned([factors], { kind: "prod", axis: along, backward: false }),
  );
});

function runningExtreme(op: string, kind: "max" | "min", x: TensorLike, axis: number | undefined): Tensor {
  const source = refuseComplex(op, asTensor(op, x));
  const along = checkAxisOrLast(op, axis, source);
  return underMasks(skippingForExtreme(kind), [source], (values) =>
    scanned([values], { kind, axis: along, backward: false }),
  );
}

/**
 * The largest entry so far along an axis, by default the last. NaN propagates. Of equal entries, the latest gets the
 * gradient.
 * @example pb.cummax([1, 3, 2, 5]) // [1, 3, 3, 5]
 */
export const cummax = /* @__PURE__ */ strict(
  "cummax",
  (x: TensorLike, axis?: number): Tensor => runningExtreme("cummax", "max", x, axis),
);

/** The smallest entry so far along an axis, by default the last. Otherwise it is like `cummax`. */
export const cummin = /* @__PURE__ */ strict(
  "cummin",
  (x: TensorLike, axis?: number): Tensor => runningExtreme("cummin", "min", x, axis),
);

/** The logarithm of the running sum of exponentials along an axis, by default the last, without overflow. */
export const logcumsumexp = /* @__PURE__ */ strict("logcumsumexp", (x: TensorLike, axis?: number): Tensor => {
  const source = refuseComplex("logcumsumexp", asTensor("logcumsumexp", x));
  const along = checkAxisOrLast("logcumsumexp", axis, source);
  return underMasks(skipping(-Infinity), [converted(source, inexactOf(source.dtype))], (terms) =>
    scanned([terms], { kind: "logsumexp", axis: along, backward: false }),
  );
});
