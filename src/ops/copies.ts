// Ops that give the same elements in new memory.
import { strict } from "../core/calls.js";
import { checkDtype, type DType } from "../core/dtype.js";
import { isContiguous } from "../core/view.js";
import type { Tensor, TensorLike } from "../dispatch/tensor.js";
import * as layout from "../primitives/layout.js";
import { copy } from "../primitives/map.js";
import { pointwise, rearranged, underMasks } from "./masks.js";
import { asTensor } from "./operands.js";

/** A copy in another dtype. Fractions are dropped, integers wrap, and complex numbers give their real part. */
export const astype = /* @__PURE__ */ strict("astype", (x: TensorLike, dtype: DType): Tensor => {
  checkDtype("astype", dtype);
  return underMasks(pointwise("astype"), [asTensor("astype", x)], (values) => copy(values, dtype));
});

/** A copy that gradients pass through. */
export const clone = /* @__PURE__ */ strict(
  "clone",
  (x: TensorLike): Tensor => rearranged(asTensor("clone", x), (y) => copy(y)),
);

/** The tensor itself if its elements lie in row-major order, else a copy in which they do. */
export const contiguous = /* @__PURE__ */ strict("contiguous", (x: TensorLike): Tensor => {
  const source = asTensor("contiguous", x);
  return isContiguous(source) && !source.box ? source : clone(source);
});

/** A copy that is cut off from the graph. */
export const detach = /* @__PURE__ */ strict(
  "detach",
  (x: TensorLike): Tensor => rearranged(asTensor("detach", x), (y) => copy(layout.stopGradient(y))),
);
