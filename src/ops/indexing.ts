// Reading and replacing entries by a NumPy index.

import { context } from "../context.js";
import { isBuiltin } from "../core/checks.js";
import { DTYPES, type TypedArray } from "../core/dtype.js";
import { misuse } from "../core/errors.js";
import { broadcastsTo, type Shape, sameShape } from "../core/shape.js";
import { apply } from "../dispatch/apply.js";
import { fromArray } from "../dispatch/devices.js";
import { unboxed } from "../dispatch/level.js";
import { isRecorded, mayBeDifferentiated, unrecorded } from "../dispatch/no-grad.js";
import type { Primitive } from "../dispatch/primitive.js";
import { Tensor, type TensorLike } from "../dispatch/tensor.js";
import type { Value } from "../formulas/complex.js";
import type { Expr } from "../formulas/expr.js";
import { defineFormula, perDtype } from "../formulas/formula.js";
import { NO_SCALARS } from "../formulas/mapping.js";
import { choose } from "../primitives/arithmetic.js";
import { viewPrimitive } from "../primitives/define.js";
import { mapInto } from "../primitives/in-place.js";
import { broadcast, reshape, stopGradient } from "../primitives/layout.js";
import { replaced, replaceInPlace, select, selectedShape } from "../primitives/selection.js";
import { entriesAt, viewAt, writeEntries } from "./fast-indexing.js";
import { hasHistory } from "./gradients.js";
import { type Index, planIndex } from "./index-plan.js";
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
  const quick = viewAt("get", source, index) ?? entriesAt(source, index);
  if (quick) return quick;
  // Under a mask of all axes, the places in row-major order are quicker to find than those along each axis.
  const mask = source.ndim > 1 ? loneMaskOf(source, index) : null;
  if (mask?.ndim === source.ndim) return get(reshapeMasked(source, [source.size]), reshapeMasked(mask, [mask.size]));
  const { selection, picks } = planIndex("get", source, index);
  return viewOf(source, (y) => select(y, selection, picks));
}

/** The index, if it is one bool tensor over the first axes. */
function loneMaskOf(x: Tensor, index: readonly Index[]): Tensor | null {
  const [mask] = index;
  const isLone = index.length === 1 && mask instanceof Tensor && mask.dtype === "bool";
  return isLone && sameShape(mask.shape, x.shape.slice(0, mask.ndim)) ? mask : null;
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

/** The condition for one value under a mask. That needs no shape that depends on values, so it can be compiled. */
const alignedTo = (x: Tensor, mask: Tensor): Tensor =>
  reshape(
    filledWith(mask, 0),
    x.shape.map((size, axis) => (axis < mask.ndim ? size : 1)),
  );

const filling = /* @__PURE__ */ perDtype((dtype) =>
  defineFormula("set", ["bool", dtype, dtype], (mask: Expr, value: Value, old: Value) => [choose(mask, value, old)]),
);

/** A new tensor with the entries at an index replaced. Gradients reach both `x` and the value. */
export function withEntries(x: TensorLike, value: TensorLike, ...index: Index[]): Tensor {
  const source = asTensor("with", x);
  const given = asDtype("with", value, source.dtype, source.device);
  const mask = given.ndim === 0 && loneMaskOf(source, index);
  if (mask) return where(alignedTo(source, mask), given, source);
  const { selection, picks } = planIndex("with", source, index);
  const shape = selectedShape(selection, picks);
  const replace = (old: Tensor, values: Tensor): Tensor =>
    replaced(old, selection, picks, fitted("with", values, shape));
  const invalid = (source.invalid || given.invalid) && replace(fullMaskOf(source), fullMaskOf(given));
  return masked(replace(masked(source, null), masked(given, null)), invalid);
}

function refuseGradient(): never {
  throw misuse("set")`the value requires a gradient, which a write cannot carry. Use with(), detach() or noGrad().`;
}

/** Marks a value that a trace writes, so that the write is refused if a replay finds that the value has a derivative. */
const writtenPrimitive: Primitive<null> = /* @__PURE__ */ viewPrimitive("written", {
  view: (x) => [x],
  keep: refuseGradient,
  gradient: refuseGradient,
  tangent: refuseGradient,
  batch: (inputs) => inputs,
});

/**
 * Writes in place at an index, or everywhere, and returns the tensor. Views see the change; gradients do not. The
 * mask stays as it is. Where an index is repeated, the last value stays.
 */
export function set(x: Tensor, value: TensorLike, ...index: Index[]): Tensor {
  if (hasHistory(x)) {
    throw misuse("set")`${x} has a history, which a write would falsify. Use with(), or detach() first.`;
  }
  if (writeEntries(x, value, index)) return x;
  const given = refuseMask("set", asDtype("set", value, x.dtype, x.device));
  if (given.box ? given.box.level.isOpen && given.box.level.number > context.mutedUpTo : isRecorded(given))
    refuseGradient();
  if (context.tracer && mayBeDifferentiated(given)) apply(writtenPrimitive, [given], null);
  unrecorded(() => {
    const source = stopGradient(unboxed("set", given));
    const parts = index.map((part) => (part instanceof Tensor && part.box ? unboxed("set", part) : part));
    const mask = source.ndim === 0 && loneMaskOf(x, parts);
    // A mask over whole rows is short, and where its values are known only those rows are written.
    if (mask && (mask.ndim === 0 || mask.ndim === x.ndim || context.tracer || x.device !== "cpu")) {
      mapInto({ formula: filling(x.dtype), scalars: NO_SCALARS }, [alignedTo(x, mask), source, x], [x]);
      return;
    }
    const { selection, picks } = planIndex("set", x, parts);
    replaceInPlace(x, selection, picks, fitted("set", source, selectedShape(selection, picks)));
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
