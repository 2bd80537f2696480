import { misuse, quote } from "../../core/errors.js";
import type { Dim } from "./dim.js";
import type { NamedTensor } from "./named-tensor.js";

/** The kinds of `compare`. */
export const COMPARISONS = ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"] as const;
/** The kinds of `combine`. */
export const COMBINATIONS = [
  "add",
  "sub",
  "mul",
  "truediv",
  "floordiv",
  "mod",
  "pow",
  "maximum",
  "minimum",
  "logical_and",
  "logical_or",
  "squared_difference",
] as const;
/** The modes of `reduce`. */
export const MODES = ["sum", "mean", "max", "min", "logsumexp", "any", "all", "argmax", "argmin"] as const;

/** A kind of `compare`. */
export type Comparison = (typeof COMPARISONS)[number];
/** A kind of `combine`. */
export type Combination = (typeof COMBINATIONS)[number];

/** What `reduce` does. */
export interface Reducing<Axis> {
  mode: (typeof MODES)[number];
  axis: Axis;
  /** Whether padding is skipped, as it is by default. */
  useMask?: boolean;
}

/** What an array type provides for named tensors to be made of it. Operands arrive with equal ranks, and broadcast. */
export interface Backend<Raw> {
  readonly name: string;
  readonly RawTensorType: abstract new (...args: never[]) => Raw;
  executingEagerly(): boolean;
  getDtypeNameRaw(raw: Raw): string;
  asDtypeRaw(name: string): unknown;
  getNdimRaw(raw: Raw): number;
  getShapeRaw(raw: Raw): readonly number[];
  getShapeTupleRaw(raw: Raw): readonly number[];
  getKnownShapeRaw(raw: Raw): readonly (number | null)[];
  expandDimsRaw(raw: Raw, axis: number): Raw;
  transposeRaw(raw: Raw, permutation: readonly number[]): Raw;
  reshapeRaw(raw: Raw, shape: readonly (number | Raw)[] | Raw): Raw;
  compareRaw(a: Raw | number, kind: Comparison, b: Raw | number): Raw;
  combineRaw(a: Raw | number, kind: Combination, b: Raw | number): Raw;
  rangeOverDim<Name extends string>(
    dim: Dim<Name>,
    options?: { dtype?: string; device?: string },
  ): NamedTensor<Name, Raw>;
  reduce(source: NamedTensor<string, Raw>, options: Reducing<Dim | readonly Dim[]>): NamedTensor<string, Raw>;

  /** Sums the product over the dims, without padding. By default that is `combineRaw` and `reduce`. */
  contract?(a: NamedTensor<string, Raw>, b: NamedTensor<string, Raw>, dims: readonly Dim[]): NamedTensor<string, Raw>;
  /** Softmax without padding, which gets 0. By default it is made from `combineRaw` and `reduce`. */
  softmax?(source: NamedTensor<string, Raw>, dim: Dim): NamedTensor<string, Raw>;
  /** Readies an aligned operand of `combine`, so that what the result has in its padding cannot harm a gradient. */
  guardPadding?(raw: Raw, dims: readonly Dim[]): Raw;
  /** Throws if a length is negative, or beyond the size of the dim. */
  checkLengths?(lengths: Raw, dim: Dim): void;
}

const backends: Backend<unknown>[] = [];

/** Lets named tensors be made of another array type. The latest backend for a type is the one that is used. */
export function registerBackend<Raw>(backend: Backend<Raw>): void {
  if (typeof backend?.RawTensorType !== "function") {
    throw misuse("registerBackend")`a backend needs a class as its RawTensorType, got ${quote(backend)}`;
  }
  backends.unshift(backend as Backend<unknown>);
}

/** The backend for an array. */
export function backendOf<Raw>(op: string, raw: Raw): Backend<Raw> {
  const backend = backends.find(({ RawTensorType }) => raw instanceof RawTensorType);
  if (!backend) throw misuse(op)`no backend takes ${quote(raw)}. Pass a tensor, or call registerBackend() first.`;
  return backend as Backend<Raw>;
}
