// Ops that pick elements by their indices along one axis.
import { strict } from "../core/calls.js";
import { misuse } from "../core/errors.js";
import { broadcastPair, broadcastsTo, checkAxis, type Shape, sizeOf } from "../core/shape.js";
import { fromArray } from "../dispatch/devices.js";
import type { Tensor, TensorLike } from "../dispatch/tensor.js";
import { type Expr, scalar } from "../formulas/expr.js";
import { placesOfFlags } from "../kernels/nonzero.js";
import { gather, scatter, takeChecked } from "../primitives/indexing.js";
import { broadcast, internalReshape } from "../primitives/layout.js";
import { cast, mapper } from "../primitives/map.js";
import { filledWith, pointwise, rearranged, underMasks } from "./masks.js";
import { asDtype, asIndices, asTensor, converted } from "./operands.js";
import { dataOf } from "./values.js";

/** The entries at some indices along an axis, or of the flattened tensor. Negative indices count from the end. */
export const take = /* @__PURE__ */ strict(
  "take",
  (x: TensorLike, indices: TensorLike, axis?: number | null): Tensor => {
    const source = asTensor("take", x);
    if (axis === undefined || axis === null)
      return take(
        rearranged(source, (y) => internalReshape(y, [y.size])),
        indices,
        0,
      );
    const along = checkAxis("take", axis, source);
    const picks = asIndices(indices, { op: "take", length: source.shape[along], wraps: true }, source.device);
    return rearranged(source, (y) => takeChecked(y, picks, along));
  },
);

/** The checked indices, the axis, and the shape that they and `x` broadcast to apart from it. */
function indicesAlong(op: string, x: Tensor, indices: TensorLike, axis: number): [Tensor, number, Shape] {
  if (axis === undefined) throw misuse(op)`the axis is required`;
  const along = checkAxis(op, axis, x);
  const picks = asIndices(indices, { op, length: x.shape[along], wraps: true }, x.device);
  const shape = picks.ndim === x.ndim && broadcastPair(x.shape.with(along, 1), picks.shape);
  if (!shape) throw misuse(op)`indices of shape ${picks.shape} must match ${x} but along axis ${axis}`;
  return [broadcast(picks, shape), along, shape];
}

/** One entry for each index. The indices have as many axes as `x`, as those from `argsort` do. */
export const takeAlongAxis = /* @__PURE__ */ strict(
  "takeAlongAxis",
  (x: TensorLike, indices: TensorLike, axis: number): Tensor => {
    const source = asTensor("takeAlongAxis", x);
    const [picks, along, shape] = indicesAlong("takeAlongAxis", source, indices, axis);
    return rearranged(source, (y) => gather(broadcast(y, shape.with(along, y.shape[along])), picks, along));
  },
);

/** A copy with `values` added at the places that `takeAlongAxis` would read. Repeated indices add up. */
export const scatterAdd = /* @__PURE__ */ strict(
  "scatterAdd",
  (x: TensorLike, indices: TensorLike, values: TensorLike, axis: number): Tensor => {
    const source = asTensor("scatterAdd", x);
    const [picks, along, shape] = indicesAlong("scatterAdd", source, indices, axis);
    const terms = filledWith(asDtype("scatterAdd", values, source.dtype, source.device), 0);
    if (!broadcastsTo(shape.with(along, 1), source.shape) || !broadcastsTo(terms.shape, shape)) {
      throw misuse("scatterAdd")`indices of shape ${shape} do not fit ${source} and the values ${terms}`;
    }
    const counted = source.dtype === "bool" ? "int32" : source.dtype;
    return underMasks(pointwise("scatterAdd"), [source], (table) =>
      cast(scatter(cast(table, counted), picks, broadcast(cast(terms, counted), shape), along), source.dtype),
    );
  },
);

const digitOf = /* @__PURE__ */ mapper("nonzero", (place: Expr) =>
  place.call("floorDiv", scalar(0, "int32")).call("mod", scalar(1, "int32")),
);

/** The int32 indices of the valid elements that are not 0: a vector for each axis. */
export const nonzero = /* @__PURE__ */ strict("nonzero", (x: TensorLike): Tensor[] => {
  const source = asTensor("nonzero", x);
  if (source.ndim === 0) throw misuse("nonzero")`${source} has no axis`;
  const flags = dataOf("nonzero", filledWith(converted(source, "bool"), 0)) as Uint8Array;
  const found = placesOfFlags(fromArray(flags, "bool", [flags.length]));
  const places = fromArray(found, "int32", [found.length]);
  if (source.ndim === 1) return [places];
  return source.shape.map((length, axis) => digitOf([places], [sizeOf(source.shape.slice(axis + 1)), length]));
});
