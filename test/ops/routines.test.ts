// Gradients, tangents, batching, engines, masks and compile, for the ops whose values oracle.test.ts checks.
import * as pb from "pullback";
import { type Row, testTable } from "./harness.js";

const LARGE = [[[7, 83]]];
const of = (op: Row["op"], range?: Row["range"]): Row => ({ op, range, shapes: [[2, 3]], large: LARGE });
const on = (shapes: Row["shapes"], op: Row["op"], range?: Row["range"]): Row => ({ op, shapes, range });
const flat = (...parts: pb.Tensor[]) => pb.concatenate(parts.map((x) => x.flatten()));
const integers = (x: pb.Tensor) => x.mul(40).astype("int32");
const ascending = (x: pb.Tensor) => x.abs().add(0.2).cumsum();

/** The second row has gaps, and the last has nothing else. */
const GAPS = [
  [0, 0, 0, 0, 0],
  [1, 0, 0, 1, 0],
  [1, 1, 1, 1, 1],
];
const withGaps = (x: pb.Tensor) => x.withMask(GAPS);
const withNan = (x: pb.Tensor) => x.maskedFill(GAPS.with(2, GAPS[1]), NaN);
const MATRIX = [[3, 5]];

testTable({
  arcsinh: of(pb.arcsinh),
  arccosh: of(pb.arccosh, [1.2, 9]),
  arctanh: of(pb.arctanh, [-0.9, 0.9]),
  cbrt: of(pb.cbrt, [-9, -0.3]),
  exp2: of(pb.exp2),
  sinc: of(pb.sinc),
  erfc: of(pb.erfc),
  erfinv: of(pb.erfinv, [-0.9, 0.9]),
  lgamma: of(pb.lgamma, [0.3, 7]),
  "lgamma below 0": of(pb.lgamma, [-1.8, -1.2]),
  digamma: of(pb.digamma, [0.5, 7]),
  ndtr: of(pb.ndtr),
  logNdtr: of(pb.logNdtr, [-8, 3]),
  logit: of(pb.logit, [0.1, 0.9]),
  "deg2rad and rad2deg": of((x) => x.deg2rad().add(x.rad2deg().div(50))),
  "xlogy, masked": on([[3, 5], [5]], (x, y) => withGaps(x).xlogy(y), [0.3, 2]),
  "inverse hyperbolic functions of complex numbers": on([[3], [3]], (re, im) =>
    flat(...[pb.arcsinh, pb.arccosh, pb.arctanh, pb.exp2, pb.sinc].map((f) => f(pb.complex(re, im)))),
  ),
  "copysign, fmod and nextafter": on([[2, 1], [3]], (a, b) => flat(a.copysign(b), a.fmod(b), a.nextafter(b))),
  nanToNum: on([[3, 5], []], (x, nan) => withNan(x).nanToNum({ nan })),
  "round to decimals": of((x) => x.round({ decimals: 1 })),
  "isclose and signbit": on([[3, 5], [5]], (a, b) => withGaps(a).isclose(b, { atol: 0.7 }).logicalXor(a.signbit())),
  "bitwise ops": of((x) => {
    const [a, b] = [integers(x), integers(x.flip())];
    return a.bitwiseAnd(b).bitwiseOr(a.leftShift(3)).bitwiseXor(b.rightShift(1)).invert();
  }),

  median: on([[3, 4]], (x) => flat(pb.median(x), pb.median(x, 0))),
  "median, masked": on(MATRIX, (x) => pb.median(withGaps(x), 1)),
  quantile: on([[3, 5], [2]], (x, q) => pb.quantile(x, q, 1), [0.05, 0.95]),
  "reductions that skip NaN": on(MATRIX, (x) =>
    flat(
      ...[pb.nansum, pb.nanmean, pb.nanvar, pb.nanstd, pb.nanmin, pb.nanmax, pb.nanmedian].map((f) => f(withNan(x), 1)),
    ),
  ),
  "nanquantile, masked": on(MATRIX, (x) => pb.nanquantile(withGaps(withNan(x).flip(1)), [0.3, 0.6], 1)),
  "average, masked": on([[3, 5], [5]], (x, weights) => pb.average(withGaps(x), 1, { weights }), [0.3, 2]),
  "ptp, masked": on(MATRIX, (x) => pb.ptp(withGaps(x), 1)),
  countNonzero: on(MATRIX, (x) => pb.countNonzero(withGaps(x.relu()), 1)),
  cov: on([[3, 5], [5]], (x, w) => pb.cov(x, { aweights: w.exp() })),
  "cov, masked": on(MATRIX, (x) => pb.cov(withGaps(x))),
  corrcoef: on([[5], [2, 5]], (x, y) => pb.corrcoef(x, y)),
  histogram: on(
    [
      [3, 5],
      [3, 5],
    ],
    (x, w) => pb.histogram(withGaps(x), { bins: 3, weights: w.exp() })[0],
  ),
  digitize: on([[3, 5], [4]], (x, bins) => pb.digitize(withGaps(x), ascending(bins).sub(2))),
  isin: on([[3, 5], [20]], (x, candidates) => pb.isin(withGaps(integers(x)), integers(candidates))),

  "diff, masked": on(MATRIX, (x) => pb.diff(withGaps(x), 1, { prepend: 0 })),
  gradient: on([[3, 5], [5]], (f, x) => flat(...pb.gradient(f, [0, 1], { spacing: [2, ascending(x)], edgeOrder: 2 }))),
  "trapezoid, masked": on([[3, 5], [5]], (y, x) => pb.trapezoid(withGaps(y), 1, { x })),
  interp: on([[3, 5], [4], [4]], (x, xp, fp) => pb.interp(withGaps(x), ascending(xp).sub(2), fp, { left: 3 })),
  convolve: { ...on([[4], [7]], (a, v) => pb.convolve(a, v)), large: [[[700], [9]]] },
  correlate: on([[6], [3]], (a, v) => pb.correlate(pb.complex(a, a.flip()), v, { mode: "same" })),
  polyval: on([[3], [3, 5]], (p, x) => pb.polyval(p, withGaps(x))),
  polyfit: on([[5], [3, 5]], (x, y) => pb.polyfit(ascending(x).sub(2), withGaps(y).get(":2").T, 2)),
  "polyfit's covariance": on([[5], [5]], (x, y) => pb.polyfit(ascending(x).sub(2), y, 1, { cov: true })[1]),

  "hstack, vstack and columnStack": on([[3, 5], [5]], (x, v) =>
    flat(pb.hstack([v, x.get(0)]), pb.vstack([withGaps(x), v]), pb.columnStack([v, x.T])),
  ),
  "unstack, rot90 and broadcastArrays": on([[3, 5], [5]], (x, v) =>
    flat(pb.unstack(withGaps(x), 1)[3], pb.rot90(withGaps(x)), ...pb.broadcastArrays(x, v)),
  ),
  slidingWindowView: on(MATRIX, (x) => pb.slidingWindowView(withGaps(x), [2, 4])),
  "kron and cross": on([[2, 3], [3]], (a, b) => flat(pb.kron(a, b), pb.cross(a, b))),
  "unravelIndex and ravelMultiIndex": on([[6]], (x) =>
    pb.ravelMultiIndex(pb.unravelIndex(x.argsort(), [2, 3]).reverse(), [3, 2]),
  ),
  "full of a tensor": on([[]], (x) => pb.full([2, 3], x)),
  "maskedFill that broadcasts": on([[5], []], (x, value) => x.maskedFill(GAPS, value)),
});
