import { checkChoice, checkOptions } from "../core/checks.js";
import { misuse } from "../core/errors.js";
import { sameShape } from "../core/shape.js";
import type { Tensor, TensorLike } from "../dispatch/tensor.js";
import { reshape } from "../primitives/layout.js";
import { placesIn } from "../primitives/sorting.js";
import { pointwise, refuseMask, underMasks } from "./masks.js";
import { comparable, refuseComplex } from "./operands.js";
import { takeAlongAxis } from "./take.js";

/** The options of `searchsorted`. */
export interface SearchOptions {
  /** Whether a value goes before the entries that equal it, as by default, or after them. */
  side?: "left" | "right";
  /** The indices that sort the entries, if those are not in order themselves. */
  sorter?: TensorLike | null;
}

/**
 * The int32 index at which each value would be inserted into an ascending vector, in which NaN comes last. A stack of
 * such vectors takes a stack of vectors of values. An invalid value gives an invalid index.
 * @example pb.searchsorted([1, 2, 2, 5], [2, 9], { side: "right" }) // [3, 4]
 */
export function searchsorted(sorted: TensorLike, values: TensorLike, options?: SearchOptions): Tensor {
  const op = "searchsorted";
  const { side = "left", sorter = null } = checkOptions(op, options, ["side", "sorter"]);
  checkChoice(op, "side", side, ["left", "right"]);
  const [entries, wanted] = comparable(op, [sorted, values]).map((x) => refuseComplex(op, x));
  const isVector = refuseMask(op, entries).ndim === 1;
  if (!isVector && (entries.ndim === 0 || !sameShape(entries.shape.slice(0, -1), wanted.shape.slice(0, -1)))) {
    throw misuse(op)`${entries} must be a vector, or match the values ${wanted} but along the last axis`;
  }
  const table = sorter === null ? entries : takeAlongAxis(entries, sorter, -1);
  return underMasks(pointwise(op), [wanted], (x) =>
    reshape(placesIn(table, isVector ? reshape(x, [x.size]) : x, side), x.shape),
  );
}
