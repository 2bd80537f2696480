// Membership: by comparing, by a table or by a search, whichever suits the candidates.
import { checkFlag, checkOptions } from "../../core/checks.js";
import { isComplex } from "../../core/dtype.js";
import { isInteger } from "../../core/limits.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { type Expr, scalar } from "../../formulas/expr.js";
import { broadcastConstant } from "../../primitives/constants.js";
import { scatter, takeChecked } from "../../primitives/indexing.js";
import { cast, mapper } from "../../primitives/map.js";
import { equal, logicalAnd, minimum } from "../binary.js";
import { filledWith, masked, pointwise, reshapeMasked, underMasks, validityOf } from "../masks.js";
import { comparable } from "../operands.js";
import { any, max, min } from "../reductions.js";
import { hasValuesNow } from "../scaling.js";
import { searchsorted } from "../searching.js";
import { sort } from "../sorting.js";
import { logicalNot } from "../unary.js";
import { item } from "../values.js";
import { where } from "../where.js";

/** Up to this many candidates are compared one by one, which beats a search. */
const FEW_CANDIDATES = 8;

/** An integer's place in a table from `low` to `high`, or the one after those. */
const placeInTable = /* @__PURE__ */ mapper("isin", (x: Expr) => {
  const [low, high] = [scalar(0, x.dtype), scalar(1, x.dtype)];
  return x
    .less(low)
    .or(x.greater(high))
    .select(scalar(2, "int32"), x.cast("int32").sub(low.cast("int32")));
});

/** Looks integers up in a table of the candidates, unless those lie so far apart that it would outgrow the data. */
function lookUp(x: Tensor, candidates: Tensor): Tensor | null {
  if (!isInteger(x.dtype) || !hasValuesNow(x) || candidates.box || candidates.invalid) return null;
  const [low, high] = [min, max].map((extreme) => item(cast(extreme(candidates), "float64")));
  const length = high - low + 1;
  if (length > 2 * (x.size + candidates.size) || ![low, high].every(Number.isSafeInteger)) return null;
  const placesOf = (part: Tensor): Tensor => placeInTable([part], [low, high, length]);
  const [none, ones] = [
    broadcastConstant({ shape: [length + 1], dtype: "int32" }, 0, "cpu"),
    broadcastConstant({ shape: candidates.shape, dtype: "int32" }, 1, "cpu"),
  ];
  return takeChecked(cast(scatter(none, placesOf(candidates), ones, 0), "bool"), placesOf(x), 0);
}

function isAmong(x: Tensor, candidates: Tensor): Tensor {
  if (candidates.size <= FEW_CANDIDATES || isComplex(x.dtype)) {
    return any(filledWith(equal(reshapeMasked(candidates, [candidates.size, ...x.shape.map(() => 1)]), x), 0), 0);
  }
  const listed = lookUp(x, candidates);
  if (listed) return listed;
  // An invalid candidate becomes a second copy of a valid one.
  const standIn = candidates.invalid && max(candidates);
  const sorted = sort(
    standIn ? where(candidates.invalid as Tensor, masked(standIn, null), masked(candidates, null)) : candidates,
  );
  const isFound = equal(takeChecked(sorted, minimum(searchsorted(sorted, x), sorted.size - 1), 0), x);
  return standIn ? logicalAnd(isFound, validityOf(standIn)) : isFound;
}

/** True where an element equals one of the valid candidates, or with `invert` none. NaN equals nothing. */
export function isin(x: TensorLike, candidates: TensorLike, options?: { invert?: boolean }): Tensor {
  const invert = checkFlag("isin", "invert", checkOptions("isin", options, ["invert"]).invert);
  const [values, listed] = comparable("isin", [x, candidates]);
  const isFound = underMasks(pointwise("isin"), [values], (own) => isAmong(own, reshapeMasked(listed, [listed.size])));
  return invert ? logicalNot(isFound) : isFound;
}
