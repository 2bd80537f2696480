// Sums, maxima and minima inside a kernel.
import { range } from "../../core/shape.js";
import { maximum, minimum } from "../../formulas/vector/arithmetic.js";
import type { KernelBuilder } from "../../language/builder.js";
import type { Int, IntLike, Vector } from "../../language/values.js";
import type { Reduction } from "../plain/reduce.js";
import { type Span, sweep } from "./sweep.js";

/** How many terms one accumulator takes. Rounding costs a float32 sum this long about one part in a million. */
export const MOST_TERMS = 128;

/** A way to combine values. */
export interface Fold {
  readonly identity: number;
  combine(value: Vector, total: Vector): Vector;
  /** The lanes combined, in every lane. */
  overLanes(total: Vector): Vector;
}

/** NaN in every lane if one has it; else -0, which changes nothing that it is added to. */
const anyNaN = (x: Vector): Vector => x.isNaN().select(x, -0).sumLanes();

/** The fold of each reduction. All of them propagate NaN. */
export const FOLDS: Readonly<Record<Reduction, Fold>> = {
  sum: { identity: 0, combine: (value, total) => total.add(value), overLanes: (total) => total.sumLanes() },
  max: { identity: -Infinity, combine: maximum, overLanes: (total) => total.maxLanes().add(anyNaN(total)) },
  min: { identity: Infinity, combine: minimum, overLanes: (total) => total.minLanes().add(anyNaN(total)) },
};

/** Folds each of the `count` values that `terms` gives along a row, lane by lane, in `ways` accumulators each. */
export function foldLanes(
  k: KernelBuilder,
  { identity, combine }: Fold,
  [start, end]: readonly [IntLike, Int],
  ways: number,
  count: number,
  terms: (span: Span) => readonly Vector[],
): Vector[] {
  const totals = range(count).map(() => range(ways).map(() => k.constant(identity).variable()));
  const accumulate = (span: Span, way: number): void => {
    for (const [i, term] of terms(span).entries()) {
      totals[i][way].set(combine(span.padded(term, identity), totals[i][way]));
    }
  };
  sweep(k, end, ways, accumulate, start);
  return totals.map((own) => own.reduce((total, other) => combine(other, total)));
}
