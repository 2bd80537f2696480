// The primitives that put the entries along an axis in order, or rely on that. NaN is the largest value.
import type { Spec } from "../core/shape.js";
import { apply } from "../dispatch/apply.js";
import type { Primitive } from "../dispatch/primitive.js";
import type { Tensor } from "../dispatch/tensor.js";
import { type Expr, scalar } from "../formulas/expr.js";
import { type Side, searchKernel } from "../kernels/sort/search.js";
import { argsortKernel, type Ordering, sortKernel } from "../kernels/sort/sort.js";
import { topKernel } from "../kernels/sort/top.js";
import type { Kernels } from "./catalog.js";
import { zerosBeside } from "./constants.js";
import { alongAxis, overStacks } from "./families.js";
import { gather, scatter } from "./indexing.js";
import { stopGradient } from "./layout.js";
import { copy, fill, mapper } from "./map.js";
import { narrow } from "./slices.js";

const argsortPrimitive: Primitive<Ordering> = /* @__PURE__ */ alongAxis("argsort", {
  infer: ([{ shape }]) => [{ shape, dtype: "int32" }],
  kernel: ([x], [y], ordering) => argsortKernel(ordering, x, y),
  isConstant: true,
});

/** The int32 indices of a stable sort. */
export const orderOf = (x: Tensor, ordering: Ordering): Tensor =>
  apply(argsortPrimitive, [stopGradient(x)], ordering)[0];

/** Sorting the values alone takes a fraction of the time, so the order is found only for a derivative. */
const sortPrimitive: Primitive<Ordering> = /* @__PURE__ */ alongAxis("sort", {
  infer: ([x]) => [x],
  kernel: ([x], [y], ordering) => sortKernel(ordering, x, y),
  composite: ([x], ordering) => [gather(x, orderOf(x, ordering), ordering.axis)],
  keep: ({ inputs }) => inputs,
  gradient: (cotangents, { params, kept: [x], inputs }) => [
    scatter(zerosBeside(inputs[0] as Spec, cotangents), orderOf(x, params), cotangents[0] as Tensor, params.axis),
  ],
  tangent: ([dx], { params, inputs: [x] }) => [gather(dx as Tensor, orderOf(x, params), params.axis)],
});

/** The entries in the order of a stable sort. */
export const sorted = (x: Tensor, ordering: Ordering): Tensor => apply(sortPrimitive, [x], ordering)[0];

const topPrimitive: Primitive<Kernels["topk"]> = /* @__PURE__ */ alongAxis("topk", {
  infer: ([{ shape }], { axis, count }) => [{ shape: shape.with(axis, count), dtype: "int32" }],
  kernel: ([x], [y], ordering) => topKernel(ordering, x, y),
  composite: ([x], { axis, descending, count }) => [copy(narrow(orderOf(x, { axis, descending }), axis, 0, count))],
  isConstant: true,
});

/** The first `count` indices of `orderOf`. */
export const firstInOrder = (x: Tensor, count: number, { axis, descending }: Ordering): Tensor =>
  apply(topPrimitive, [stopGradient(x)], { axis, descending, count })[0];

const precedes = (a: Expr, b: Expr): Expr => (a.isSmooth ? a.less(b).or(b.isNaN().and(a.isNaN().not())) : a.less(b));
const shifted = /* @__PURE__ */ mapper("searchsorted", (low: Expr) => low.add(scalar(0, "int32")));
const advanced = /* @__PURE__ */ mapper("searchsorted", (low: Expr, entry: Expr, value: Expr) => {
  const passes = scalar(1, "int32").equal(0).select(precedes(entry, value), precedes(value, entry).not());
  return passes.select(low.add(scalar(0, "int32")), low);
});

const searchPrimitive: Primitive<Kernels["searchsorted"]> = /* @__PURE__ */ overStacks("searchsorted", {
  infer: ([, { shape }]) => [{ shape, dtype: "int32" }],
  kernel: ([table, values], [y], { side }) => searchKernel(side, table, values, y),
  composite([table, values], { side }) {
    const axis = table.ndim - 1;
    let low = fill({ shape: values.shape, dtype: "int32" }, 0, values.device);
    for (let left = table.shape[axis]; left > 0; left >>= 1) {
      const jump = left - (left >> 1);
      low = advanced([low, gather(table, shifted([low], [jump - 1]), axis), values], [jump, Number(side === "right")]);
    }
    return [low];
  },
  isConstant: true,
});

/** Where each value goes in its ascending row of `table`. The two have one dtype, and differ only in the last axis. */
export function placesIn(table: Tensor, values: Tensor, side: Side): Tensor {
  if (table.size === 0) return fill({ shape: values.shape, dtype: "int32" }, 0, values.device);
  return apply(searchPrimitive, [stopGradient(table), stopGradient(values)], { side })[0];
}
