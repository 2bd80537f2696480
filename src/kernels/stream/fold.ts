// Sums, maxima and minima inside a kernel.
import { range } from "../../core/shape.js";
import { maximum, minimum } from "../../formulas/vector/arithmetic.js";
import type { KernelBuilder } from "../../language/builder.js";
import { acrossLanes, type Lanes } from "../../language/value.js";
import type { Int, IntLike, IntVector, Vector } from "../../language/values.js";
import type { Numbers } from "../lane-values.js";
import type { Reduction } from "../plain/reduce.js";
import { type Span, sweep } from "./sweep.js";

/** How many terms one accumulator takes. Rounding costs a float32 sum this long about one part in a million. */
export const MOST_TERMS = 128;

/** A way to combine values. */
export interface Fold<T extends Numbers = Vector> {
  /** A bigint for integer lanes. */
  readonly identity: number | bigint;
  combine(value: T, total: T): T;
  /** The lanes combined, in every lane. */
  overLanes(total: T): T;
}

/** A fold's identity in every lane. */
export const identityOf = <T extends Numbers>(k: KernelBuilder, { identity }: Fold<T>): T =>
  (typeof identity === "bigint" ? k.ints(identity) : k.constant(identity)) as T;

function foldOf<T extends Numbers & Lanes>(identity: number | bigint, combine: Fold<T>["combine"]): Fold<T> {
  return { identity, combine, overLanes: (total) => acrossLanes<T>(total, combine) };
}

/** NaN in every lane if one has it; else -0, which changes nothing that it is added to. */
const anyNaN = (x: Vector): Vector => x.isNaN().select(x, -0).sumLanes();

/** The fold of each reduction. All of them propagate NaN. */
export const FOLDS: Readonly<Record<Reduction, Fold>> = {
  sum: { identity: 0, combine: (value, total) => total.add(value), overLanes: (total) => total.sumLanes() },
  prod: /* @__PURE__ */ foldOf<Vector>(1, (value, total) => total.mul(value)),
  max: { identity: -Infinity, combine: maximum, overLanes: (total) => total.maxLanes().add(anyNaN(total)) },
  min: { identity: Infinity, combine: minimum, overLanes: (total) => total.minLanes().add(anyNaN(total)) },
};

/** The fold of a reduction on the integer lanes of a kernel. */
export function intFold({ laneBits }: KernelBuilder, kind: Reduction): Fold<IntVector> {
  const least = -1n << BigInt(laneBits - 1);
  const [identity, method] = (
    { sum: [0n, "add"], prod: [1n, "mul"], max: [least, "max"], min: [~least, "min"] } as const
  )[kind];
  return foldOf<IntVector>(identity, (value, total) => total[method](value));
}

/** Folds each of the `count` values that `terms` gives along a row, lane by lane, in `ways` accumulators each. */
export function foldLanes<T extends Numbers>(
  k: KernelBuilder,
  fold: Fold<T>,
  [start, end]: readonly [IntLike, Int],
  ways: number,
  count: number,
  terms: (span: Span) => readonly T[],
): T[] {
  const { identity, combine } = fold;
  const totals = range(count).map(() => range(ways).map(() => identityOf(k, fold).variable() as T));
  const accumulate = (span: Span, way: number): void => {
    for (const [i, term] of terms(span).entries()) {
      totals[i][way].assign(combine(span.padded(term, identity), totals[i][way]));
    }
  };
  sweep(k, end, ways, accumulate, start);
  return totals.map((own) => own.reduce((total, other) => combine(other, total)));
}
