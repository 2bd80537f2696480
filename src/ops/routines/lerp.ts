// Linear interpolation.
import type { Tensor } from "../../dispatch/tensor.js";
import { Complex, type Value } from "../../formulas/complex.js";
import type { Expr } from "../../formulas/expr.js";
import { withDerivative } from "../../formulas/rules.js";
import { mapper } from "../../primitives/map.js";

/** It is exact at both ends, and neither overflows between huge numbers nor makes NaN beside an infinite one. */
function partWay(a: Expr, b: Expr, share: Expr): Expr {
  const [gap, rest] = [b.sub(a), share.rsub(1)];
  const fromNearer = share.less(0.5).select(a.add(gap.mul(share)), b.sub(gap.mul(rest)));
  const inside = gap
    .abs()
    .less(Infinity)
    .select(fromNearer, a.mul(rest).add(b.mul(share)));
  return share.equal(0).select(a, share.equal(1).select(b, inside));
}

const realLerp = /* @__PURE__ */ withDerivative(partWay, (d, _, a, b, share) => [
  d.mul(share.rsub(1)),
  d.mul(share),
  d.equal(0).select(0, d.mul(b.sub(a))),
]);

const blend = /* @__PURE__ */ mapper("interpolate", (a: Value, b: Value, given: Expr): Value => {
  if (!(a instanceof Complex)) return realLerp(a, b as Expr, given.cast(a.dtype));
  const [{ re, im }, share] = [b as Complex, given.cast(a.re.dtype)];
  return new Complex(realLerp(a.re, re, share), realLerp(a.im, im, share));
});

/** The point that lies a share of the way from `a` to `b`. Masks are ignored. */
export const lerp = (a: Tensor, b: Tensor, share: Tensor): Tensor => blend([a, b, share]);
