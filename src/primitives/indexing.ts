// The primitives that pick elements by their indices, and their reverse.
import type { Spec } from "../core/shape.js";
import { apply } from "../dispatch/apply.js";
import type { Primitive } from "../dispatch/primitive.js";
import type { Tensor } from "../dispatch/tensor.js";
import { checkIndicesKernel } from "../kernels/check-indices.js";
import { gatherKernel, scatterKernel } from "../kernels/indexing.js";
import type { IndexRange } from "../kernels/plain/indexing.js";
import type { Kernels } from "./catalog.js";
import { zerosBeside, zerosFor } from "./constants.js";
import { alongAxis, overStacks } from "./families.js";
import { broadcast, reshape } from "./layout.js";
import { join } from "./partition.js";

/** Turns indices of any real dtype into int32 from 0 up, and throws for one that is not in range. */
const checkIndicesPrimitive: Primitive<IndexRange> = /* @__PURE__ */ overStacks("checkIndices", {
  infer: ([{ shape }]) => [{ shape, dtype: "int32" }],
  kernel: ([x], [y], range) => checkIndicesKernel(range, x, y),
  mayThrow: () => true,
  isConstant: true,
});

/** Indices that `gather` and `scatter` can trust. */
export const checkedIndices = (indices: Tensor, range: IndexRange): Tensor =>
  apply(checkIndicesPrimitive, [indices], range)[0];

/** Picks along an axis. */
const gatherPrimitive: Primitive<Kernels["gather"]> = /* @__PURE__ */ alongAxis("gather", {
  infer: ([{ dtype }, { shape }]) => [{ shape, dtype }],
  kernel: ([x, indices], [y], { axis }) => gatherKernel(axis, x, indices, y),
  keep: ({ inputs }) => [inputs[1]],
  gradient: (cotangents, { params, kept: [indices], inputs }) => [
    scatter(zerosBeside(inputs[0] as Spec, cotangents), indices, cotangents[0] as Tensor, params.axis),
  ],
  sumOfReads(reads, like) {
    let sum = zerosBeside(like, [reads[0].cotangent]);
    for (const axis of new Set(reads.map(({ params }) => params.axis))) {
      const own = reads.filter(({ params }) => params.axis === axis);
      const joined = (parts: readonly Tensor[]): Tensor => (parts.length > 1 ? join(parts, axis) : parts[0]);
      sum = scatter(sum, joined(own.map(({ kept }) => kept[0])), joined(own.map(({ cotangent }) => cotangent)), axis);
    }
    return sum;
  },
  tangent: ([dx], { params, inputs }) => [gather(dx as Tensor, inputs[1], params.axis)],
});

/** The elements of `x` at int32 indices that are in range. The two have equal shapes but along the axis. */
export const gather = (x: Tensor, indices: Tensor, axis: number): Tensor =>
  apply(gatherPrimitive, [x, indices], { axis })[0];

/** Adds along an axis, or keeps the largest. */
const scatterPrimitive: Primitive<Kernels["scatter"]> = /* @__PURE__ */ alongAxis("scatter", {
  infer: ([x]) => [x],
  updatesFirstInput: true,
  kernel: ([x, indices, values], [y], { kind, axis }) => scatterKernel(kind, axis, x, indices, values, y),
  keep: ({ inputs }) => [inputs[1]],
  gradient: ([dy], { params, kept: [indices], inputs }) => [
    dy,
    null,
    inputs[2] && gather(dy as Tensor, indices, params.axis),
  ],
  tangent: ([dx, , dv], { params, inputs: [x, indices] }) => [
    dv ? scatter(dx ?? zerosFor(x, x.device), indices, dv, params.axis) : dx,
  ],
});

/** `x` with `values` added at indices of their shape. The kind "max" is for int32 only. */
export function scatter(x: Tensor, indices: Tensor, values: Tensor, axis: number, kind: "sum" | "max" = "sum"): Tensor {
  return apply(scatterPrimitive, [x, indices, values], { axis, kind })[0];
}

/** The entries along an axis at checked indices, whose axes take its place. */
export function takeChecked(x: Tensor, indices: Tensor, axis: number): Tensor {
  const lined = reshape(
    indices,
    x.shape.map((_, i) => (i === axis ? indices.size : 1)),
  );
  const picks = broadcast(lined, x.shape.with(axis, indices.size));
  return reshape(gather(x, picks, axis), x.shape.toSpliced(axis, 1, ...indices.shape));
}
