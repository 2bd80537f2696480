// Writing to a tensor in place.
import { context } from "../context.js";
import { isBuiltin } from "../core/checks.js";
import { DTYPES, type TypedArray } from "../core/dtype.js";
import { misuse } from "../core/errors.js";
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
import { stopGradient } from "../primitives/layout.js";
import { replaceInPlace, selectedShape } from "../primitives/selection.js";
import { writeEntries } from "./fast-indexing.js";
import { hasHistory } from "./gradients.js";
import { type Index, planIndex } from "./index-plan.js";
import { alignedTo, fitted, loneMaskOf } from "./indexing.js";
import { refuseMask, reshapeMasked } from "./masks.js";
import { asDtype } from "./operands.js";

const filling = /* @__PURE__ */ perDtype((dtype) =>
  defineFormula("set", ["bool", dtype, dtype], (mask: Expr, value: Value, old: Value) => [choose(mask, value, old)]),
);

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
