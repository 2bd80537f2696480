import { context } from "../../context.js";
import { checkChoice, checkOptions } from "../../core/checks.js";
import { checkDtype, type DType, isInexact } from "../../core/dtype.js";
import { misuse, quote } from "../../core/errors.js";
import type { Device } from "../../core/storage.js";
import { Tensor, type TensorLike } from "../../dispatch/tensor.js";
import { einsum } from "../../ops/einsum.js";
import type { BinaryOp } from "../../ops/elementwise.js";
import * as ops from "../../ops/index.js";
import { arange } from "../../ops/ranges.js";
import { checkEverywhere } from "../../primitives/effects.js";
import "../../ops/methods.js";
import {
  type Backend,
  COMBINATIONS,
  COMPARISONS,
  type Combination,
  type Comparison,
  MODES,
  registerBackend,
} from "./backend.js";
import { type Dim, placesOf, unionOf } from "./dim.js";
import { NamedTensor } from "./named-tensor.js";
import { guardPadding, withoutPadding } from "./padding.js";

const KINDS: Record<Combination | Comparison, BinaryOp> = {
  add: ops.add,
  sub: ops.sub,
  mul: ops.mul,
  truediv: ops.div,
  floordiv: ops.floorDiv,
  mod: ops.mod,
  pow: ops.pow,
  maximum: ops.maximum,
  minimum: ops.minimum,
  squared_difference: ops.squaredDifference,
  logical_and: ops.logicalAnd,
  logical_or: ops.logicalOr,
  equal: ops.equal,
  not_equal: ops.notEqual,
  less: ops.less,
  less_equal: ops.lessEqual,
  greater: ops.greater,
  greater_equal: ops.greaterEqual,
};

/** What a reduction of floats gives where all its terms are padding; 0 for the others. */
const OF_NOTHING: Partial<Record<string, number>> = { max: -Infinity, min: Infinity, logsumexp: -Infinity };

/** Drops the mask that padding has put on a result, unless the operands had masks of their own. */
const settled = (result: Tensor, operands: readonly NamedTensor[], filler: TensorLike): Tensor =>
  result.invalid && !operands.some(({ rawTensor }) => rawTensor.invalid) ? result.filled(filler) : result;

const LETTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

/** The backend for Tensor. */
export const tensorBackend: Backend<Tensor> & { asDtypeRaw(name: string): DType } = {
  name: "pullback",
  RawTensorType: Tensor,
  executingEagerly: () => context.tracer === null,
  getDtypeNameRaw: (raw) => raw.dtype,
  asDtypeRaw: (name) => checkDtype("asDtypeRaw", name),
  getNdimRaw: (raw) => raw.ndim,
  getShapeRaw: (raw) => raw.shape,
  getShapeTupleRaw: (raw) => raw.shape,
  getKnownShapeRaw: (raw) => raw.shape,
  expandDimsRaw: ops.unsqueeze,
  transposeRaw: ops.transpose,
  reshapeRaw: (raw, shape) => raw.reshape([...shape].map((size) => (size instanceof Tensor ? size.item() : size))),
  compareRaw: (a, kind, b) => KINDS[checkChoice("compareRaw", "kind", kind, COMPARISONS)](a, b),
  combineRaw: (a, kind, b) => KINDS[checkChoice("combineRaw", "kind", kind, COMBINATIONS)](a, b),

  rangeOverDim(dim, options) {
    const { dtype, device } = checkOptions("rangeOverDim", options, ["dtype", "device"]);
    return new NamedTensor(arange(dim.size, { dtype: dtype as DType, device: device as Device }), [dim]);
  },

  reduce(source, options) {
    const { mode: given, axis = [], useMask = true } = checkOptions("reduce", options, ["mode", "axis", "useMask"]);
    const mode = checkChoice("reduce", "mode", given, MODES);
    const axes = placesOf("reduce", source.dims, axis);
    const isSearch = mode === "argmax" || mode === "argmin";
    if (isSearch && axes.length !== 1) throw misuse("reduce")`${quote(mode)} takes one dim, got ${axes.length}`;
    const x = useMask ? withoutPadding(source) : source.rawTensor;
    const result = isSearch ? x[mode](axes[0]) : x[mode](axes);
    const filler = isInexact(result.dtype) ? (OF_NOTHING[mode] ?? 0) : Number(mode === "all");
    return new NamedTensor(
      settled(result, [source], filler),
      source.dims.filter((_, i) => !axes.includes(i)),
    );
  },

  contract(a, b, dims) {
    const all = unionOf("contract", a.dims, b.dims);
    const kept = all.filter(({ name }) => !dims.some((dim) => dim.name === name));
    const spell = (list: readonly Dim[]): string =>
      placesOf("contract", all, list)
        .map((place) => LETTERS[place])
        .join("");
    // An operand needs the dims that its padding varies over.
    const [left, right] = [a, b].map((x) => {
      const lengthDims = x.dims.flatMap(({ lengths }) => lengths?.dims ?? []);
      const extra = all.filter(
        ({ name }) => lengthDims.some((dim) => dim.name === name) && !x.dims.some((dim) => dim.name === name),
      );
      const own = [...extra, ...x.dims];
      return new NamedTensor(x.rawTensor.broadcastTo(own.map(({ size }) => size)), own);
    });
    const result = einsum(
      `${spell(left.dims)},${spell(right.dims)}->${spell(kept)}`,
      withoutPadding(left),
      withoutPadding(right),
    );
    return new NamedTensor(settled(result, [a, b], 0), kept);
  },

  softmax: (source, dim) =>
    new NamedTensor(
      settled(withoutPadding(source).softmax(placesOf("softmax", source.dims, dim)[0]), [source], 0),
      source.dims,
    ),
  guardPadding,
  checkLengths: (lengths, { name, size }) =>
    checkEverywhere(
      "Dim",
      lengths.greaterEqual(0).logicalAnd(lengths.lessEqual(size)),
      `the lengths of ${quote(name)} must be from 0 to its size, ${size}`,
    ),
};

registerBackend(tensorBackend);
