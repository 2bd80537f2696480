// Tensors whose values follow from their positions.
import { withContext } from "../context.js";
import { checkFlag, checkInteger, checkNumber, checkOptions } from "../core/checks.js";
import { type DType, getDefaultDtype } from "../core/dtype.js";
import { misuse } from "../core/errors.js";
import { isInteger } from "../core/limits.js";
import { checkShape } from "../core/shape.js";
import type { Device } from "../core/storage.js";
import { fromArray } from "../dispatch/devices.js";
import type { CreationOptions, Made, Making, Tensor } from "../dispatch/tensor.js";
import { castValue } from "../formulas/complex.js";
import { type Expr, scalar } from "../formulas/expr.js";
import { defineFormula, perDtype } from "../formulas/formula.js";
import { broadcastConstant } from "../primitives/constants.js";
import { reshape } from "../primitives/layout.js";
import { iota, tabulate } from "../primitives/sequences.js";
import { embed } from "../primitives/slices.js";
import { checkFit } from "./convert.js";
import { CREATION_KEYS, create } from "./creation.js";

/** The options of `eye`. */
export interface EyeOptions extends CreationOptions {
  /** As many as the rows by default. */
  columns?: number;
  /** How far above the main diagonal the ones are; 0 by default. */
  k?: number;
}

/** The identity matrix, or another with `n` rows that has ones on one diagonal. */
export function eye<Grad extends boolean = false>(n: number, options?: Making<Grad, EyeOptions>): Made<Grad> {
  const { columns = n, k = 0, ...others } = checkOptions("eye", options, [...CREATION_KEYS, "columns", "k"]);
  const shape = checkShape("eye", [checkInteger("eye", "n", n, 0), checkInteger("eye", "columns", columns, 0)]);
  const length = Math.max(0, Math.min(n + Math.min(checkInteger("eye", "k", k), 0), columns - Math.max(k, 0)));
  const stretches = [{ start: k < 0 ? -k * columns : k, step: columns + 1, length }];
  return create("eye", others as Making<Grad>, { dtype: getDefaultDtype() }, (dtype, device) =>
    reshape(
      embed(broadcastConstant({ shape: [length], dtype }, 1, device), { shape: [n * columns], stretches }),
      shape,
    ),
  );
}

/** Evenly spaced numbers. The last is given, so that it can be exact. */
interface Spacing {
  readonly length: number;
  readonly start: number;
  readonly step: number;
  readonly last: number;
  /** What `step` is counted in: 1, or 2 where the distance from first to last would overflow. */
  readonly unit?: number;
}

const spacing = /* @__PURE__ */ perDtype((dtype) =>
  defineFormula("range", ["int32"], (place: Expr) => {
    const [start, step, last, lastPlace, origin, unit] = [0, 1, 2, 3, 4, 5].map((i) => scalar(i, "float64"));
    const i = place.cast("float64");
    const inner = origin.add(i.mul(step)).mul(unit);
    return [castValue(i.equal(0).select(start, i.equal(lastPlace).select(last, inner)), dtype)];
  }),
);

function spaced(op: string, numbers: Spacing, dtype: DType, device: Device): Tensor {
  const { length, start, step, last, unit = 1 } = numbers;
  const shape = checkShape(op, [length]);
  if (isInteger(dtype) && length > 0) checkFit(op, [start, last], dtype);
  if (dtype === "int32" && start === 0 && step === 1) return iota(length, device);
  const scalars = [start, step, last, length - 1, start / unit, unit];
  if (device === "cpu") return tabulate(length, { formula: spacing(dtype), scalars });
  // A GPU has no float64 to compute them in.
  const { storage } = withContext({ tracer: null }, () => spaced(op, numbers, dtype, "cpu"));
  return fromArray(storage.array, dtype, shape, device);
}

const checkFinite = (op: string, what: string, value: unknown): number =>
  checkNumber(op, what, value, -Number.MAX_VALUE, Number.MAX_VALUE);

/** The options of `linspace`. */
export interface LinspaceOptions extends CreationOptions {
  /** Whether the last number is `stop`, as by default, or one step short of it. */
  endpoint?: boolean;
}

/** `n` evenly spaced numbers from `start` to `stop`, both included unless `endpoint` is false. */
export function linspace<Grad extends boolean = false>(
  start: number,
  stop: number,
  n: number,
  options?: Making<Grad, LinspaceOptions>,
): Made<Grad> {
  const { endpoint, ...others } = checkOptions("linspace", options, [...CREATION_KEYS, "endpoint"]);
  const length = checkInteger("linspace", "n", n, 0);
  const steps = checkFlag("linspace", "endpoint", endpoint, true) ? length - 1 : length;
  const distance = checkFinite("linspace", "stop", stop) - checkFinite("linspace", "start", start);
  const unit = Number.isFinite(distance) ? 1 : 2;
  const step = (stop / unit - start / unit) / steps;
  const last = length === 1 ? start : steps < length ? stop : (start / unit + (length - 1) * step) * unit;
  return create("linspace", others as Making<Grad>, { dtype: getDefaultDtype() }, (dtype, device) =>
    spaced("linspace", { length, start, step, last, unit }, dtype, device),
  );
}

/**
 * The numbers from `start` (0) up to but not including `stop`, `step` (1) apart. They are int32 if all three are whole.
 */
export function arange<Grad extends boolean = false>(stop: number, options?: Making<Grad>): Made<Grad>;
export function arange<Grad extends boolean = false>(start: number, stop: number, options?: Making<Grad>): Made<Grad>;
export function arange<Grad extends boolean = false>(
  start: number,
  stop: number,
  step?: number,
  options?: Making<Grad>,
): Made<Grad>;
export function arange(...args: unknown[]): Tensor {
  const given = args.filter((arg) => arg !== undefined);
  const options = given.length > 1 && typeof given.at(-1) === "object" ? (given.pop() as CreationOptions) : undefined;
  if (given.length === 0 || given.length > 3) {
    throw misuse("arange")`expected stop, or start, stop and step, got ${args}`;
  }
  const numbers = given.map((value) => checkFinite("arange", "each bound", value));
  const [start, stop, step = 1] = numbers.length === 1 ? [0, numbers[0]] : numbers;
  if (step === 0) throw misuse("arange")`step must not be 0`;
  const length = Math.max(0, Math.ceil((stop - start) / step));
  return create(
    "arange",
    options,
    { dtype: numbers.every(Number.isInteger) ? "int32" : getDefaultDtype() },
    (dtype, device) => {
      const last = start + (length - 1) * step;
      if (dtype === "int32" && length > 0 && Math.max(start, last, -1 - start, -1 - last) >= 2 ** 31) {
        throw misuse("arange")`${start} to ${last} does not fit in int32. Pass { dtype: "int64" }.`;
      }
      return spaced("arange", { length, start, step, last }, dtype, device);
    },
  );
}
