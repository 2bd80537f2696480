// Makes an op out of a formula: promotion, bare numbers and masks are dealt with here, once for all of them.

import { strict } from "../core/calls.js";
import { DTYPES, type DType, getDefaultDtype, isComplex, realOf } from "../core/dtype.js";
import { misuse } from "../core/errors.js";
import { firstMisfit, integerRangeOf, isInteger } from "../core/limits.js";
import type { Device } from "../core/storage.js";
import { apply } from "../dispatch/apply.js";
import { Tensor, type TensorLike } from "../dispatch/tensor.js";
import { type Complex, castValue, type Value } from "../formulas/complex.js";
import { type Expr, scalar } from "../formulas/expr.js";
import { defineFormula, type Formula } from "../formulas/formula.js";
import { checkEverywhere } from "../primitives/effects.js";
import { mapPrimitive, mapper } from "../primitives/map.js";
import { type FlatData, flattenData, tensorFromFlat } from "./convert.js";
import { filledWith, type MaskRule, masked, pointwise, underMasks } from "./masks.js";
import { asDtype, converted, deviceAmong } from "./operands.js";
import {
  commonDtype,
  computingDtype,
  type Domain,
  isDtype,
  kindOf,
  NUMBER_CODES,
  type Role,
  roleOfData,
} from "./promotion.js";

/** An operand once its arrays have become tensors. */
export type Operand = Tensor | number;

/** An elementwise function. Its operands arrive in one dtype, but for leading conditions, which are bools. */
export interface Definition {
  readonly name: string;
  readonly domain?: Domain;
  readonly conditions?: number;
  readonly real: (...operands: Expr[]) => Value;
  /** Absent where the function is not defined for complex numbers. */
  readonly complex?: (...operands: Complex[]) => Value;
  /** Whether a bare number that an integer dtype cannot hold wraps round. If not, the result is exact or an error. */
  readonly wraps?: boolean;
  /** For a result that can outgrow int64 too, and wrap round into range: what it is in float64, roughly. */
  readonly estimate?: (...operands: Expr[]) => Expr;
  /** The operands that only bound the result. Beyond that end of an integer dtype, they bound nothing. */
  readonly bounds?: readonly ("lower" | "upper" | null)[];
  /** By default, the result is invalid where any operand is. */
  readonly masks?: (...operands: Operand[]) => MaskRule;
}

/** How an op treats bare numbers beyond the range of an integer dtype. */
export type Traits = Pick<Definition, "wraps" | "bounds" | "estimate">;

/** How an op runs on operands of some roles. */
interface Variant {
  readonly formula: Formula;
  /** The integer dtype that bare numbers must fit, if there is one. */
  readonly confining: DType | null;
}

const roleOf = (x: Operand | FlatData): Role =>
  typeof x === "number" ? kindOf(x) : x instanceof Tensor ? x.dtype : roleOfData(x);

const dtypeOf = ({ name, domain, conditions = 0 }: Definition, roles: readonly Role[]): DType =>
  commonDtype(name, domain, roles.slice(conditions));

function variantFor(definition: Definition, roles: readonly Role[], device: Device): Variant {
  const { name, conditions = 0, domain, wraps } = definition;
  const dtype = dtypeOf(definition, roles);
  const define = (isComplex(dtype) ? definition.complex : definition.real) as
    | ((...operands: Value[]) => Value)
    | undefined;
  if (!define) throw misuse(name)`it is not defined for ${dtype}. Take the real(), imag() or abs() first.`;
  const working = computingDtype(dtype, roles.slice(conditions), device);
  const formula = defineFormula(name, roles.filter(isDtype), (...inputs: Value[]) => {
    let [nextInput, nextScalar] = [0, 0];
    const operands = roles.map((role, i) => {
      const own = i < conditions ? "bool" : working;
      const value = isDtype(role) ? inputs[nextInput++] : scalar(nextScalar++, realOf(own));
      // A comparison sees the number as the tensor's dtype would hold it.
      return castValue(domain === "exact" ? castValue(value, dtype) : value, own);
    });
    const result = define(...operands);
    return [result.dtype === working ? castValue(result, dtype) : result];
  });
  return { formula, confining: isInteger(dtype) && !wraps && !roles.every(isDtype) ? dtype : null };
}

type Op = (...operands: TensorLike[]) => Tensor;

const survives = mapper("fits", (narrow: Expr, wide: Expr) => narrow.cast(wide.dtype).equal(wide));

/** Computes in int64 what has a number that does not fit the dtype, and checks that the result does. */
function throughInt64(op: Op, definition: Definition, operands: TensorLike[], dtype: DType, misfit: number): Tensor {
  const { name, conditions = 0, estimate } = definition;
  const problem = `${misfit} does not fit in ${dtype}`;
  if (deviceAmong(operands) !== "cpu" || kindOf(misfit) === "huge") throw misuse(name)`${problem}. Use astype() first.`;
  const widened = operands.map((x, i) => (i < conditions ? x : asDtype(name, x, "int64", "cpu")));
  const wide = op(...widened);
  const result = converted(wide, dtype);
  const check = (fits: Tensor): void =>
    checkEverywhere(
      name,
      filledWith(masked(fits, wide.invalid), 1),
      `${problem}, and neither does the result. Use astype("int64") first.`,
    );
  check(survives([result, wide]));
  if (estimate) {
    const isSmall = (...values: Expr[]): Expr =>
      estimate(...values.map((x) => x.cast("float64")))
        .abs()
        .less(2 ** 62);
    check(mapper("fits", isSmall)(widened as Tensor[]));
  }
  return result;
}

/** The op, where bare numbers may not fit the integer dtype. `null` if they all do. */
function withMisfits(op: Op, definition: Definition, operands: Operand[], dtype: DType): Tensor | null {
  const { conditions = 0, bounds } = definition;
  const [least, beyond] = integerRangeOf(dtype);
  const place = operands.findIndex((x, i) => i >= conditions && typeof x === "number" && (x < least || x >= beyond));
  if (place < 0) return null;
  const misfit = operands[place] as number;
  if (bounds?.[place] !== (misfit < least ? "lower" : "upper"))
    return throughInt64(op, definition, operands, dtype, misfit);
  const end = misfit < least ? BigInt(least) : BigInt(beyond) - 1n;
  return op(...operands.with(place, asDtype(definition.name, end, dtype, deviceAmong(operands))));
}

/** The op, where some operands are arrays. Those of plain numbers take the dtype that a bare number would. */
function withData(op: Op, definition: Definition, operands: TensorLike[]): Tensor {
  const { name, conditions = 0, wraps } = definition;
  const parts = operands.map((x) => (x instanceof Tensor || typeof x === "number" ? x : flattenData(name, x)));
  const isData = (x: Operand | FlatData): x is FlatData => typeof x !== "number" && !(x instanceof Tensor);
  const dtype = dtypeOf(definition, parts.map(roleOf));
  for (const data of isInteger(dtype) && !wraps ? parts.slice(conditions).filter(isData) : []) {
    const misfit = firstMisfit(data.values, dtype);
    if (misfit !== undefined) return throughInt64(op, definition, operands, dtype, Number(misfit));
  }
  const device = deviceAmong(operands);
  const convert = (data: FlatData, i: number): Tensor =>
    tensorFromFlat(name, { ...data, wraps: true }, i < conditions ? "bool" : dtype, device);
  return op(...parts.map((x, i) => (isData(x) ? convert(x, i) : x)));
}

const NO_AXES: readonly number[] = [];

/** The op for a definition. */
export function elementwise(definition: Definition): Op {
  const variants = new Map<number, Variant>();
  const op: Op = (...given) => {
    const inputs: Tensor[] = [];
    const scalars: number[] = [];
    let key = DTYPES[getDefaultDtype()].code;
    let hasMask = false;
    for (let i = 0; i < given.length; i++) {
      const x = given[i];
      if (typeof x === "number") scalars.push(x);
      else if (x instanceof Tensor) {
        inputs.push(x);
        hasMask ||= x.invalid !== null;
      } else return withData(op, definition, given);
      key = 16 * key + (typeof x === "number" ? NUMBER_CODES[kindOf(x)] : DTYPES[x.dtype].code);
    }
    const operands = given as Operand[];
    const device = inputs[0]?.device ?? "cpu";
    key = 2 * key + (device === "cpu" ? 0 : 1);
    let variant = variants.get(key);
    if (!variant) {
      variant = variantFor(definition, operands.map(roleOf), device);
      variants.set(key, variant);
    }
    const { formula, confining } = variant;
    const exact = confining && withMisfits(op, definition, operands, confining);
    if (exact) return exact;
    if (inputs.length === 0) return apply(mapPrimitive, inputs, { formula, scalars, shape: NO_AXES, device })[0];
    if (!hasMask) return apply(mapPrimitive, inputs, { formula, scalars })[0];
    const rule = definition.masks?.(...operands) ?? pointwise(definition.name);
    return underMasks(rule, inputs, (...values) => apply(mapPrimitive, values, { formula, scalars })[0]);
  };
  return op;
}

/** An op on each element of a tensor. */
export type UnaryOp = (x: TensorLike) => Tensor;
/** An op on the elements of two operands, which broadcast. */
export type BinaryOp = (a: TensorLike, b: TensorLike) => Tensor;

/** The op for a definition of one operand. */
export function unary(
  name: string,
  domain: Domain,
  real: Definition["real"],
  complex?: Definition["complex"],
): UnaryOp {
  const op = elementwise({ name, domain, real, complex });
  return strict(name, (x) => op(x));
}

/** The op for a definition of two operands. */
export function binary(
  name: string,
  domain: Domain,
  real: Definition["real"],
  complex?: Definition["complex"],
  traits?: Traits,
): BinaryOp {
  const op = elementwise({ name, domain, real, complex, ...traits });
  return strict(name, (a, b) => op(a, b));
}
