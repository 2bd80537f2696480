// NumPy's rules for how many equal bins suit some data.
import { checkChoice } from "../../core/checks.js";
import { isInexact } from "../../core/dtype.js";
import type { Tensor } from "../../dispatch/tensor.js";
import { converted } from "../operands.js";
import { std } from "../statistics.js";
import { item } from "../values.js";
import { diff } from "./calculus.js";
import { quantile } from "./quantiles.js";
import { ptp } from "./summaries.js";

/** The name of a rule that chooses the width of the bins. */
export type BinRule = "auto" | "fd" | "rice" | "scott" | "sqrt" | "sturges";

const WIDTHS: Record<BinRule, (x: Tensor) => number> = {
  auto: (x) => Math.min(Math.max(WIDTHS.fd(x), WIDTHS.sqrt(x) / 2), WIDTHS.sturges(x)),
  fd: (x) => (2 * item(diff(quantile(x, [0.25, 0.75])))) / Math.cbrt(x.size),
  rice: (x) => item(ptp(x)) / (2 * Math.cbrt(x.size)),
  scott: (x) => Math.cbrt((24 * Math.sqrt(Math.PI)) / x.size) * item(std(x)),
  sqrt: (x) => item(ptp(x)) / Math.sqrt(x.size),
  sturges: (x) => item(ptp(x)) / (Math.log2(x.size) + 1),
};

/** How many bins a rule divides a span into, given the entries that lie in it. Integers get a width of at least 1. */
export function binCountFor(rule: unknown, entries: Tensor, span: number): number {
  const widthOf = WIDTHS[checkChoice("histogram", "a rule for bins", rule, Object.keys(WIDTHS) as BinRule[])];
  const width = entries.size > 0 ? widthOf(converted(entries, "float64")) : 0;
  return width > 0 ? Math.ceil(span / (isInexact(entries.dtype) ? width : Math.max(width, 1))) : 1;
}
