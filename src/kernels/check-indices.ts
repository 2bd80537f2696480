import { DTYPES, type DType, Kind } from "../core/dtype.js";
import { range, sizeOf } from "../core/shape.js";
import type { View } from "../core/view.js";
import { onHost, temporary } from "../engines/launch.js";
import { type Expr, scalar } from "../formulas/expr.js";
import { defineFormula, perDtype } from "../formulas/formula.js";
import { contiguousView, mapKernel } from "./map.js";
import { checkIndicesPlainly, type IndexRange } from "./plain/indexing.js";
import { reduceKernel } from "./reduce.js";
import { repaysKernel } from "./stream/choice.js";

/** Fewer indices than this are checked sooner by one plain loop than by two kernels. */
const LEAST_INDICES = 1024;

/** Gives each index from 0 up, or −1 for a bad one. Its numbers are the least index and the length. */
const checking = /* @__PURE__ */ perDtype((dtype: DType) =>
  defineFormula("checkIndices", [dtype], (given: Expr) => {
    const isFloat = DTYPES[dtype].kind === Kind.float;
    const wide = isFloat ? "float64" : dtype === "int64" ? dtype : "int32";
    const index = given.cast(wide);
    const isInRange = index.greaterEqual(scalar(0, wide)).and(index.less(scalar(1, wide)));
    const isFine = isFloat ? isInRange.and(index.call("floor").equal(index)) : isInRange;
    return [isFine.select(index.less(0).select(index.add(scalar(1, wide)), index), -1).cast("int32")];
  }),
);

/** Turns indices of any real dtype into int32 from 0 up. Throws for one that is not whole or is out of range. */
export function checkIndicesKernel(allowed: IndexRange, indices: View, output: View): void {
  const given = contiguousView(indices);
  const size = sizeOf(given.shape);
  const checkPlainly = (): void => checkIndicesPlainly(allowed, given, output);
  if (size < LEAST_INDICES || !repaysKernel(size)) {
    onHost([given], [output], checkPlainly);
    return;
  }
  const { length, wraps } = allowed;
  mapKernel({ formula: checking(given.dtype), scalars: [wraps ? -length : 0, length] }, [given], [output]);
  const least = temporary(
    "int32",
    output.shape.map(() => 1),
  );
  reduceKernel({ kind: "min", axes: range(output.shape.length) }, [output], least);
  // The plain loop finds the first bad index, and says what is wrong with it.
  onHost([least, given, output], [], () => least.storage.array[least.offset] < 0 && checkPlainly());
}
