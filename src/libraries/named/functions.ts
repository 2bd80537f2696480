// The ops on named tensors. They know nothing of an array type but its backend.
import { checkChoice, checkFlag, checkOptions } from "../../core/checks.js";
import { misuse, quote } from "../../core/errors.js";
import type { Tensor } from "../../dispatch/tensor.js";
import {
  type Backend,
  backendOf,
  COMBINATIONS,
  COMPARISONS,
  type Combination,
  type Comparison,
  MODES,
  type Reducing,
} from "./backend.js";
import { Dim, type Dims, placesOf, unionOf } from "./dim.js";
import { aligned, checkNamed, NamedTensor } from "./named-tensor.js";
import { tensorBackend } from "./tensor-backend.js";

type Operand<Names extends string, Raw> = NamedTensor<Names, Raw> | number;

/** The one backend of some named tensors. */
function backendFor<Raw>(op: string, ...tensors: NamedTensor<string, Raw>[]): Backend<Raw> {
  const [first, ...others] = tensors.map((x) => backendOf(op, checkNamed(op, x).rawTensor));
  const other = others.find((backend) => backend !== first);
  if (other) throw misuse(op)`the operands have different backends, ${quote(first.name)} and ${quote(other.name)}`;
  return first;
}

function elementwise<Raw>(
  op: string,
  operands: readonly Operand<string, Raw>[],
  compute: (backend: Backend<Raw>, a: Raw | number, b: Raw | number) => Raw,
): NamedTensor<never, Raw> {
  const tensors = operands.filter((x) => typeof x !== "number");
  if (tensors.length === 0) throw misuse(op)`at least one operand must be a named tensor`;
  const backend = backendFor(op, ...tensors);
  const dims = unionOf(op, tensors[0].dims, tensors[1]?.dims ?? []);
  const [a, b] = operands.map((x) =>
    typeof x === "number" ? x : (backend.guardPadding?.(aligned(x, dims), dims) ?? aligned(x, dims)),
  );
  return new NamedTensor(compute(backend, a, b), dims as Dim<never>[]);
}

/**
 * Arithmetic or logic on operands that are aligned and broadcast by name. The result has `a`'s dims, then `b`'s others.
 */
export function combine<A extends string = never, B extends string = never, Raw = Tensor>(
  a: Operand<A, Raw>,
  kind: Combination,
  b: Operand<B, Raw>,
): NamedTensor<A | B, Raw> {
  checkChoice("combine", "kind", kind, COMBINATIONS);
  return elementwise("combine", [a, b], (backend, x, y) => backend.combineRaw(x, kind, y));
}

/** Compares operands that are aligned and broadcast by name. The result has `a`'s dims, then `b`'s others. */
export function compare<A extends string = never, B extends string = never, Raw = Tensor>(
  a: Operand<A, Raw>,
  kind: Comparison,
  b: Operand<B, Raw>,
): NamedTensor<A | B, Raw> {
  checkChoice("compare", "kind", kind, COMPARISONS);
  return elementwise("compare", [a, b], (backend, x, y) => backend.compareRaw(x, kind, y));
}

const chosen = (op: string, x: NamedTensor<string, unknown>, given: Dims<string>): Dim[] =>
  placesOf(op, x.dims, given).map((place) => x.dims[place]);

/** The names that are left. A tensor whose names are unknown keeps them so. */
type Without<Names extends string, Gone extends string> = string extends Names ? string : Exclude<Names, Gone>;

/**
 * Reduces over one dim or several, and skips padding unless `useMask` is false.
 * @example reduce(states, { mode: "mean", axis: time })
 */
export function reduce<Names extends string, Raw, const Gone extends Names>(
  source: NamedTensor<Names, Raw>,
  options: Reducing<Dims<Gone>>,
): NamedTensor<Without<Names, Gone>, Raw> {
  const backend = backendFor("reduce", source);
  const { mode, axis, useMask } = checkOptions("reduce", options, ["mode", "axis", "useMask"]);
  const checked = {
    mode: checkChoice("reduce", "mode", mode, MODES),
    axis: chosen("reduce", source, axis as Dims<Gone>),
    useMask: checkFlag("reduce", "useMask", useMask, true),
  };
  return backend.reduce(source, checked) as NamedTensor<never, Raw>;
}

/** Sums the product of two tensors over dims that both have. Their other shared dims are batch axes. */
export function contract<A extends string, B extends string, Raw, const Gone extends A & B>(
  a: NamedTensor<A, Raw>,
  b: NamedTensor<B, Raw>,
  dims: Dims<Gone>,
): NamedTensor<Without<A | B, Gone>, Raw> {
  const backend = backendFor<Raw>("contract", a, b);
  const [axis] = [a, b].map((x) => chosen("contract", x, dims));
  unionOf("contract", a.dims, b.dims);
  return (backend.contract?.(a, b, axis) ??
    backend.reduce(combine(a, "mul", b), { mode: "sum", axis, useMask: true })) as NamedTensor<never, Raw>;
}

/** Softmax along a dim. Padding is skipped, and gets 0. */
export function softmax<Names extends string, Raw>(
  a: NamedTensor<Names, Raw>,
  dim: Dim<NoInfer<Names>> | NoInfer<Names>,
): NamedTensor<Names, Raw> {
  const backend = backendFor("softmax", a);
  const [along] = chosen("softmax", a, [dim]);
  if (backend.softmax) return backend.softmax(a, along) as NamedTensor<Names, Raw>;
  const logs = combine(a, "sub", backend.reduce(a, { mode: "logsumexp", axis: [along], useMask: true }));
  if (!along.lengths) return combine(Math.E, "pow", logs) as NamedTensor<Names, Raw>;
  const isValid = compare(backend.rangeOverDim(along), "less", along.lengths as NamedTensor<string, Raw>);
  return combine(combine(Math.E, "pow", combine(logs, "minimum", 0)), "mul", isValid) as NamedTensor<Names, Raw>;
}

/** The same tensor with all its dims in another order. */
export function permute<Names extends string, Raw>(
  a: NamedTensor<Names, Raw>,
  dims: readonly (Dim<NoInfer<Names>> | NoInfer<Names>)[],
): NamedTensor<Names, Raw> {
  const order = chosen("permute", checkNamed("permute", a), dims) as Dim<Names>[];
  if (order.length < a.dims.length) throw misuse("permute")`list all of the dims ${a.dims.map(({ name }) => name)}`;
  return new NamedTensor(aligned(a, order), order);
}

/** 0, 1, 2, … along a dim; int32 by default. It is a Tensor, unless the dim's lengths are of another array type. */
export function rangeOverDim<Name extends string, Raw = Tensor>(
  dim: Dim<Name>,
  options?: { dtype?: string; device?: string },
): NamedTensor<Name, Raw> {
  if (!(dim instanceof Dim)) throw misuse("rangeOverDim")`expected a Dim, got ${quote(dim)}`;
  const backend = dim.lengths ? backendFor("rangeOverDim", dim.lengths) : tensorBackend;
  const given = checkOptions("rangeOverDim", options, ["dtype", "device"]);
  return backend.rangeOverDim(dim, given) as NamedTensor<Name, Raw>;
}
