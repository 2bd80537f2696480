// Reading and replacing what an index selects. The picks are the checked indices of its arrays, which broadcast.
import { broadcastShapes, type Shape, sizeOf } from "../core/shape.js";
import { wholeAxis } from "../core/slicing.js";
import { sameView } from "../core/view.js";
import { apply } from "../dispatch/apply.js";
import { commonDevice, perform } from "../dispatch/devices.js";
import { mayBeDifferentiated } from "../dispatch/no-grad.js";
import type { Computed, Primitive } from "../dispatch/primitive.js";
import type { Tensor } from "../dispatch/tensor.js";
import { type Expr, scalar } from "../formulas/expr.js";
import { copyKernel } from "../kernels/map.js";
import { otherAxesOf, type Selection, selectionKernel } from "../kernels/selection.js";
import { chooseWhere, replaceWhere } from "./arithmetic.js";
import type { Kernels } from "./catalog.js";
import { broadcastConstant, zerosFor } from "./constants.js";
import { kernelPrimitive } from "./define.js";
import { checkWritable, copyInto } from "./in-place.js";
import { gather, scatter, takeChecked } from "./indexing.js";
import { broadcast, internalReshape, permute, reshape } from "./layout.js";
import { copy, mapper } from "./map.js";
import { iota } from "./sequences.js";
import { embed, slice } from "./slices.js";

const nextDigit = /* @__PURE__ */ mapper("index", (sum: Expr, index: Expr) => sum.mul(scalar(0, "int32")).add(index));

/** The selected entries with the picked axes as one, at `place`. That is a copy unless those are evenly spaced. */
function merged(x: Tensor, selection: Selection): Tensor {
  const { stretches, shape, axes, place } = selection;
  const together = permute(reshape(slice(x, stretches), shape), otherAxesOf(selection).toSpliced(place, 0, ...axes));
  return internalReshape(together, shapeAround(selection, [sizeOf(axes.map((axis) => shape[axis]))]));
}

function selectedByGather([x, ...picks]: readonly Tensor[], selection: Selection): Tensor {
  const { shape, axes, place } = selection;
  const flat = picks.reduce((sum, indices, i) => nextDigit([sum, indices], [shape[axes[i]]]));
  return takeChecked(merged(x, selection), flat, place);
}

/**
 * Picks along several axes, however those lie in memory, where no derivative is wanted. Its inputs are the tensor, and
 * picks of one length.
 */
const pickPrimitive: Primitive<Selection> = /* @__PURE__ */ kernelPrimitive("pick", {
  infer: ([{ dtype }, { shape }], selection) => [{ shape: shapeAround(selection, shape), dtype }],
  kernel: ([x, ...picks], [y], selection) => selectionKernel("take", selection, picks, x, y),
  composite: (inputs, selection) => [selectedByGather(inputs, selection)],
  batch: (inputs, selection, isBatched, _, vmap) =>
    vmap.lift((entries) => [selectedByGather(entries, selection)], inputs, isBatched) as Tensor[],
  isConstant: true,
});

/** What an index selects: a view, unless it has picks. */
export function select(x: Tensor, selection: Selection, picks: readonly Tensor[]): Tensor {
  if (picks.length === 0) return reshape(slice(x, selection.stretches), selection.shape);
  if (picks.length === 1 || mayBeDifferentiated(x)) return selectedByGather([x, ...picks], selection);
  return reshape(apply(pickPrimitive, [x, ...inLine(picks)], selection)[0], selectedShape(selection, picks));
}

/** The shape of what an index selects, where its picks have this one. */
const shapeAround = (selection: Selection, picked: Shape): Shape =>
  otherAxesOf(selection)
    .map((axis) => selection.shape[axis])
    .toSpliced(selection.place, 0, ...picked);

/** The shape of `select`'s result. */
export const selectedShape = (selection: Selection, picks: readonly Tensor[]): Shape =>
  shapeAround(selection, broadcastShapes("index", picks));

/** The picks broadcast against each other, as vectors. */
function inLine(picks: readonly Tensor[]): Tensor[] {
  const picked = broadcastShapes("index", picks);
  return picks.map((own) => reshape(broadcast(own, picked), [sizeOf(picked)]));
}

/** The values and the picks, with the picked entries along one axis. */
function flattened(selection: Selection, picks: readonly Tensor[], values: Tensor): Tensor[] {
  const lines = inLine(picks);
  return [reshape(values, selectedShape(selection, lines)), ...lines];
}

const isPlace = /* @__PURE__ */ mapper("index", (place: Expr) => place.greaterEqual(0));
const orFirst = /* @__PURE__ */ mapper("index", (place: Expr) => place.call("maximum", 0));
const differs = /* @__PURE__ */ mapper("notEqual", (a: Expr, b: Expr) => a.equal(b).not());

/** In primitives that go over the whole tensor, and that every device and `vmap` know. */
function replacedEverywhere([x, values, ...picks]: readonly Tensor[], selection: Selection): Tensor {
  const { shape, size, device } = x;
  if (values.size === 0) return copy(x);
  if (picks.length === 0) {
    const { stretches } = selection;
    const inner = stretches.map(({ length }) => length);
    const marks = embed(broadcastConstant({ shape: inner, dtype: "bool" }, 1, device), { shape, stretches });
    return chooseWhere(marks, embed(reshape(values, inner), { shape, stretches }), x);
  }
  const places = reshape(select(reshape(iota(size, device), shape), selection, picks), [values.size]);
  const none = broadcastConstant({ shape: [size], dtype: "int32" }, -1, device);
  const winners = scatter(none, places, iota(values.size, device), 0, "max");
  const written = gather(reshape(values, [values.size]), orFirst([winners]), 0);
  return chooseWhere(reshape(isPlace([winners]), shape), reshape(written, shape), x);
}

/** Its inputs are the tensor, and what `flattened` gives. */
const replacePrimitive: Computed<Kernels["replace"]> = /* @__PURE__ */ kernelPrimitive("replace", {
  describe: ({ isInPlace }) => (isInPlace ? "set" : "with"),
  infer: ([x]) => [x],
  updatesFirstInput: true,
  kernel([x, values, ...picks], [y], { selection }) {
    if (!sameView(x, y)) copyKernel(x, y);
    selectionKernel("put", selection, picks, y, values);
  },
  composite: (inputs, { selection }) => [replacedEverywhere(inputs, selection)],
  batch: (inputs, { selection }, isBatched, _, vmap) =>
    vmap.lift((entries) => [replacedEverywhere(entries, selection)], inputs, isBatched) as Tensor[],
  keep: ({ inputs }) => inputs.slice(2),
  gradient([cotangent], { params: { selection }, kept: picks, inputs }) {
    const dy = cotangent as Tensor;
    const zeros = zerosFor({ shape: selectedShape(selection, picks), dtype: dy.dtype }, dy.device);
    return [inputs[0] && replaced(dy, selection, picks, zeros), inputs[1] && gradientOfValues(dy, selection, picks)];
  },
  tangent: ([dx, dv], { params: { selection }, inputs: [x, values, ...picks] }) => [
    replaced(dx ?? zerosFor(x, x.device), selection, picks, dv ?? zerosFor(values, x.device)),
  ],
});

/** A value that a later one overwrote has no gradient. */
function gradientOfValues(dy: Tensor, selection: Selection, picks: readonly Tensor[]): Tensor {
  const selected = select(dy, selection, picks);
  if (picks.length === 0) return selected;
  const numbers = reshape(iota(selected.size, dy.device), selected.shape);
  const winners = replaced(zerosFor({ shape: dy.shape, dtype: "int32" }, dy.device), selection, picks, numbers);
  return replaceWhere(selected, differs([select(winners, selection, picks), numbers]), 0);
}

/** A copy of `x` with values, of the selected shape, at an index. Where that repeats an entry, the last value stays. */
export const replaced = (x: Tensor, selection: Selection, picks: readonly Tensor[], values: Tensor): Tensor =>
  apply(replacePrimitive, [x, ...flattened(selection, picks, values)], { selection, isInPlace: false })[0];

/** The same in place, unrecorded. No operand may be under a transform. The values are read before any is written. */
export function replaceInPlace(x: Tensor, selection: Selection, picks: readonly Tensor[], values: Tensor): void {
  const { stretches, shape, axes, place } = selection;
  const target = reshape(slice(x, stretches), shape);
  const within = { stretches: shape.map(wholeAxis), shape, axes, place };
  if (picks.length === 0) {
    copyInto(values, target);
    return;
  }
  checkWritable(target);
  const inputs = [target, ...flattened(selection, picks, values.storage === x.storage ? copy(values) : values)];
  const call = {
    primitive: replacePrimitive,
    params: { selection: within, isInPlace: true },
    inputs,
    outputs: [target],
  };
  commonDevice(call);
  perform(call, true);
}
