// Makes an op out of a formula: promotion, bare numbers and masks are dealt with here, once for all of them.
import { strict } from "../core/calls.js";
import {
  DTYPES,
  type DType,
  getDefaultDtype,
  inexactOf,
  isComplex,
  isInexact,
  promote,
  realOf,
} from "../core/dtype.js";
import { misuse } from "../core/errors.js";
import { broadcastShapes } from "../core/shape.js";
import { apply } from "../dispatch/apply.js";
import { Tensor, type TensorLike } from "../dispatch/tensor.js";
import { type Complex, castValue, type Value } from "../formulas/complex.js";
import { type Expr, scalar } from "../formulas/expr.js";
import { defineFormula, type Formula } from "../formulas/formula.js";
import { mapPrimitive } from "../primitives/map.js";
import { type FlatData, flattenData, isAllWhole, tensorFromFlat } from "./convert.js";
import { masked, shielded, unionOf } from "./masks.js";
import { deviceAmong, withBareNumbers, workingDtype } from "./operands.js";

/** An elementwise function. Its operands arrive in one dtype, but for leading conditions, which are bools. */
export interface Definition {
  readonly name: string;
  /**
   * What becomes of the promoted dtype. "inexact": integers become the default dtype. "numeric": bool is refused.
   * "exact": a bare number is never wrapped or rounded to fit integers. "logical": each operand becomes a bool.
   */
  readonly domain?: "inexact" | "numeric" | "exact" | "logical";
  readonly conditions?: number;
  readonly real: (...operands: Expr[]) => Value;
  /** Absent where the function is not defined for complex numbers. */
  readonly complex?: (...operands: Complex[]) => Value;
}

/** A tensor's dtype, or the kind of a bare number. */
type Role = DType | "small" | "large" | "fraction";

const NUMBER_CODES = { small: 12, large: 13, fraction: 14 };
const isDtype = (role: Role): role is DType => role in DTYPES;

const kindOf = (x: number): keyof typeof NUMBER_CODES =>
  (x | 0) === x ? "small" : Number.isInteger(x) ? "large" : "fraction";
const roleOf = (x: Tensor | number): Role => (typeof x === "number" ? kindOf(x) : x.dtype);

function commonDtype({ name, domain }: Definition, roles: readonly Role[]): DType {
  if (domain === "logical") return "bool";
  const tensors = roles.filter(isDtype);
  let dtype = tensors.length > 0 ? tensors.reduce(promote) : getDefaultDtype();
  if (tensors.length < roles.length && domain === "exact" && !isInexact(dtype)) {
    const fits = !roles.includes("fraction") && (dtype === "int64" || !roles.includes("large"));
    return fits ? promote(dtype, "int32") : "float64";
  }
  if (tensors.length < roles.length) dtype = withBareNumbers(dtype, !roles.includes("fraction"));
  if (domain === "numeric" && dtype === "bool") {
    throw misuse(name)`it is not defined for bool. Use astype(), or a logical op.`;
  }
  return domain === "inexact" ? inexactOf(dtype) : dtype;
}

function formulaFor(definition: Definition, roles: readonly Role[]): Formula {
  const { name, conditions = 0, domain } = definition;
  const dtype = commonDtype(definition, roles.slice(conditions));
  const define = (isComplex(dtype) ? definition.complex : definition.real) as
    | ((...operands: Value[]) => Value)
    | undefined;
  if (!define) throw misuse(name)`it is not defined for ${dtype}. Take the real(), imag() or abs() first.`;
  const working = workingDtype(dtype);
  return defineFormula(name, roles.filter(isDtype), (...inputs: Value[]) => {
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
}

/** Arrays become tensors. Those of plain numbers take the dtype that a bare number would. */
function normalize(definition: Definition, given: readonly TensorLike[]): (Tensor | number)[] {
  const { name, conditions = 0 } = definition;
  const parts = given.map((x) => (x instanceof Tensor || typeof x === "number" ? x : flattenData(name, x)));
  const isFlat = (x: unknown): x is FlatData => typeof x !== "number" && !(x instanceof Tensor);
  const roleOfFlat = (x: FlatData): Role => {
    if (x.dtype || !isAllWhole(x)) return x.dtype ?? "fraction";
    return (x.values as Float64Array).every((value) => (value | 0) === value) ? "small" : "large";
  };
  const dtype = commonDtype(
    definition,
    parts.slice(conditions).map((x) => (isFlat(x) ? roleOfFlat(x) : roleOf(x))),
  );
  const device = deviceAmong(given);
  return parts.map((x, i) => (isFlat(x) ? tensorFromFlat(name, x, i < conditions ? "bool" : dtype, device) : x));
}

const NO_AXES: readonly number[] = [];

/** The op for a definition. Its result is invalid where any operand is. */
export function elementwise(definition: Definition): (...operands: TensorLike[]) => Tensor {
  const formulas = new Map<number, Formula>();
  const op = (...operands: TensorLike[]): Tensor => {
    const inputs: Tensor[] = [];
    const scalars: number[] = [];
    let key = DTYPES[getDefaultDtype()].code;
    let hasMask = false;
    for (let i = 0; i < operands.length; i++) {
      const x = operands[i];
      if (typeof x === "number") scalars.push(x);
      else if (x instanceof Tensor) {
        inputs.push(x);
        hasMask ||= x.invalid !== null;
      } else return op(...normalize(definition, operands));
      key = 16 * key + (typeof x === "number" ? NUMBER_CODES[kindOf(x)] : DTYPES[x.dtype].code);
    }
    let formula = formulas.get(key);
    if (!formula) {
      formula = formulaFor(definition, (operands as (Tensor | number)[]).map(roleOf));
      formulas.set(key, formula);
    }
    if (inputs.length === 0) return apply(mapPrimitive, inputs, { formula, scalars, shape: NO_AXES, device: "cpu" })[0];
    if (!hasMask) return apply(mapPrimitive, inputs, { formula, scalars })[0];
    const masks = inputs.map((x) => x.invalid);
    const mask = unionOf(masks, broadcastShapes(definition.name, inputs)) as Tensor;
    const safe = inputs.map((x) => shielded(masked(x, null), mask));
    return masked(apply(mapPrimitive, safe, { formula, scalars })[0], mask);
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
  domain: Definition["domain"],
  real: Definition["real"],
  complex?: Definition["complex"],
): UnaryOp {
  const op = elementwise({ name, domain, real, complex });
  return strict(name, (x) => op(x));
}

/** The op for a definition of two operands. */
export function binary(
  name: string,
  domain: Definition["domain"],
  real: Definition["real"],
  complex?: Definition["complex"],
): BinaryOp {
  const op = elementwise({ name, domain, real, complex });
  return strict(name, (a, b) => op(a, b));
}
