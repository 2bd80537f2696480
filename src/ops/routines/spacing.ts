// Numbers whose logarithms are evenly spaced.
import { withContext } from "../../context.js";
import { checkInteger, checkNumber, checkOptions } from "../../core/checks.js";
import { getDefaultDtype } from "../../core/dtype.js";
import { misuse } from "../../core/errors.js";
import type { Made, Making, Tensor } from "../../dispatch/tensor.js";
import { type Expr, scalar } from "../../formulas/expr.js";
import { mapper } from "../../primitives/map.js";
import { pow } from "../binary.js";
import { tensorFromFlat } from "../convert.js";
import { CREATION_KEYS, create } from "../creation.js";
import { type LinspaceOptions, linspace } from "../ranges.js";
import { dataOf } from "../values.js";

/** The options of `logspace`. */
export interface LogspaceOptions extends LinspaceOptions {
  /** 10 by default. */
  base?: number;
}

/** A function of evenly spaced exponents. It is computed now and in float64, whatever the dtype and the device. */
function spaced<Grad extends boolean>(
  op: string,
  [start, stop]: readonly number[],
  n: number,
  { endpoint, ...options }: LinspaceOptions,
  raise: (exponents: Tensor) => Tensor,
): Made<Grad> {
  checkInteger(op, "n", n, 0);
  const values = withContext({ tracer: null }, () =>
    dataOf(op, raise(linspace(start, stop, n, { endpoint, dtype: "float64" }))),
  );
  return create(op, options as Making<Grad>, { dtype: getDefaultDtype() }, (dtype, device) =>
    tensorFromFlat(op, { shape: [n], held: "float64", values, dtype }, dtype, device),
  );
}

const checkEnds = (op: string, ends: number[]): number[] =>
  ends.map((end) => checkNumber(op, "each end", end, -Number.MAX_VALUE, Number.MAX_VALUE));

/** The powers of a base to `n` evenly spaced exponents from `start` to `stop`. */
export function logspace<Grad extends boolean = false>(
  start: number,
  stop: number,
  n: number,
  options?: Making<Grad, LogspaceOptions>,
): Made<Grad> {
  const { base = 10, ...others } = checkOptions("logspace", options, [...CREATION_KEYS, "endpoint", "base"]);
  checkNumber("logspace", "base", base);
  return spaced("logspace", checkEnds("logspace", [start, stop]), n, others, (exponents) => pow(base, exponents));
}

/** The ends are given, so that they are exact. */
const signedPower = /* @__PURE__ */ mapper("geomspace", (exponent: Expr) => {
  const [start, stop, first, last] = [0, 1, 2, 3].map((i) => scalar(i, "float64"));
  const power = exponent.like(10).call("pow", exponent).call("copysign", start);
  return exponent.equal(first).select(start, exponent.equal(last).select(stop, power));
});

/** `n` numbers from `start` to `stop`, each a fixed multiple of the one before. */
export function geomspace<Grad extends boolean = false>(
  start: number,
  stop: number,
  n: number,
  options?: Making<Grad, LinspaceOptions>,
): Made<Grad> {
  const checked = checkOptions("geomspace", options, [...CREATION_KEYS, "endpoint"]);
  const ends = checkEnds("geomspace", [start, stop]);
  if (Math.sign(start) * Math.sign(stop) !== 1)
    throw misuse("geomspace")`the ends must have one sign and not be 0, got ${ends}`;
  const logarithms = ends.map((end) => Math.log10(Math.abs(end)));
  return spaced("geomspace", logarithms, n, checked, (exponents) => signedPower([exponents], [...ends, ...logarithms]));
}
