// Reading and replacing entries by a NumPy index.

import { context } from "../context.js";
import { isBuiltin } from "../core/checks.js";
import { DTYPES, type TypedArray } from "../core/dtype.js";
import { misuse } from "../core/errors.js";
import { broadcastsTo, type Shape, sameShape } from "../core/shape.js";
import { fromArray } from "../dispatch/devices.js";
import { unboxed } from "../dispatch/level.js";
import { isRecorded, unrecorded } from "../dispatch/no-grad.js";
import { Tensor, type TensorLike } from "../dispatch/tensor.js";
import { gather, scatter } from "../primitives/indexing.js";
import { broadcast, hold, reshape } from "../primitives/layout.js";
import { copy, copyInto, spread } from "../primitives/map.js";
import { iota } from "../primitives/sequences.js";
import { embed } from "../primitives/slices.js";
import { greaterEqual, maximum } from "./binary.js";
import { hasHistory } from "./gradients.js";
import { type Index, type IndexPlan, planIndex, select } from "./index-plan.js";
import { filledWith, fullMaskOf, masked, refuseMask, reshapeMasked } from "./masks.js";
import { asDtype, asTensor } from "./operands.js";
import { where } from "./selection.js";
import { viewOf } from "./shape.js";

/**
 * NumPy's indexing, with slices as strings. Numbers, slices, `null` and `"..."` give a view; arrays give a copy.
 * @example x.get(0, "1:-1:2", null, "...", [2, 0])
 */
export function get(x: TensorLike, ...index: Index[]): Tensor {
  const source = asTensor("get", x);
  const plan = planIndex("get", source, index);
  return viewOf(source, (y) => select(y, plan));
}

/** The value broadcast to what an index selects. As in NumPy, it may have more axes if those have length 1. */
function fitted(op: string, value: Tensor, shape: Shape): Tensor {
  const trimmed = value.shape.slice(Math.max(value.ndim - shape.length, 0));
  if (
    !broadcastsTo(trimmed, shape) ||
    !sameShape(
      value.shape.filter((size) => size !== 1),
      trimmed.filter((size) => size !== 1),
    )
  ) {
    throw misuse(op)`the value ${value} does not broadcast to the selected shape ${shape}`;
  }
  return broadcast(reshape(value, trimmed), shape);
}

function replaced(op: string, x: Tensor, value: Tensor, plan: IndexPlan): Tensor {
  const { shape, size, device } = x;
  if (plan.picks.length === 0) {
    const inner = plan.stretches.map(({ length }) => length);
    const place = (part: Tensor): Tensor => embed(part, { shape, stretches: plan.stretches });
    return where(
      place(spread({ shape: inner, dtype: "bool" }, 1, device)),
      place(reshape(fitted(op, value, plan.shape), inner)),
      x,
    );
  }
  const places = select(reshape(iota(size, device), shape), plan);
  const values = reshape(fitted(op, value, places.shape), [places.size]);
  if (places.size === 0) return copy(x);
  // Where an index is repeated, the last value stays.
  const none = spread({ shape: [size], dtype: "int32" }, -1, device);
  const winners = scatter(none, reshape(places, [places.size]), iota(places.size, device), 0, "max");
  return where(reshape(greaterEqual(winners, 0), shape), reshape(gather(values, maximum(winners, 0), 0), shape), x);
}

function replace(op: string, x: Tensor, value: Tensor, index: readonly Index[]): Tensor {
  const [first] = index;
  // One value under a boolean tensor needs no shape that depends on values, so it can be compiled.
  if (
    index.length === 1 &&
    first instanceof Tensor &&
    first.dtype === "bool" &&
    value.ndim === 0 &&
    sameShape(first.shape, x.shape.slice(0, first.ndim))
  ) {
    return where(
      reshape(
        filledWith(first, 0),
        x.shape.map((size, axis) => (axis < first.ndim ? size : 1)),
      ),
      value,
      x,
    );
  }
  const plan = planIndex(op, x, index);
  const mask = (x.invalid || value.invalid) && replaced(op, fullMaskOf(x), fullMaskOf(value), plan);
  return masked(replaced(op, masked(x, null), masked(value, null), plan), mask);
}

/** A new tensor with the entries at an index replaced. Gradients reach both `x` and the value. */
export function withEntries(x: TensorLike, value: TensorLike, ...index: Index[]): Tensor {
  const source = asTensor("with", x);
  return replace("with", source, asDtype("with", value, source.dtype, source.device), index);
}

/**
 * Writes in place at an index, or everywhere, and returns the tensor. Views see the change; gradients do not. The
 * mask stays as it is.
 */
export function set(x: Tensor, value: TensorLike, ...index: Index[]): Tensor {
  if (hasHistory(x)) {
    throw misuse("set")`${x} has a history, which a write would falsify. Use with(), or detach() first.`;
  }
  const given = refuseMask("set", asDtype("set", value, x.dtype, x.device));
  if (given.box ? given.box.level.isOpen && given.box.level.number > context.mutedUpTo : isRecorded(given)) {
    throw misuse("set")`the value requires a gradient, which a write cannot carry. Use with(), detach() or noGrad().`;
  }
  unrecorded(() => {
    const source = hold(unboxed("set", given));
    const plan = index.some((part) => typeof part === "object" && part !== null) ? null : planIndex("set", x, index);
    if (plan) copyInto(fitted("set", source, plan.shape), select(x, plan));
    else copyInto(replace("set", masked(x, null), source, index), x);
  });
  return x;
}

/** The setter of `data`. Besides what `set` takes, it takes a flat array, and one such as the getter gives. */
export function assignData(x: Tensor, values: TensorLike): void {
  const { Array: Stored, width } = DTYPES[x.dtype];
  const isRaw = isBuiltin<TypedArray>(values, Stored) && values.length === x.size * width && x.dtype !== "bool";
  const source = isRaw
    ? fromArray(new Stored(values.buffer, values.byteOffset, values.length).slice(), x.dtype, x.shape, x.device)
    : asDtype("data", values, x.dtype, x.device);
  set(x, source.ndim === 1 && source.size === x.size ? reshapeMasked(source, x.shape) : source);
}
