// The elementwise functions that rules and composites share. Unlike ops, they neither promote nor know masks.
import { isComplex } from "../core/dtype.js";
import type { Tensor } from "../dispatch/tensor.js";
import { Complex, castValue, type Value } from "../formulas/complex.js";
import { type Expr, scalar } from "../formulas/expr.js";
import { defineFormula, type Formula, perDtype } from "../formulas/formula.js";
import { map, mapper } from "./map.js";

/** The formula of a sum of two tensors. */
export const addition: (dtype: Tensor["dtype"]) => Formula = perDtype((dtype) =>
  defineFormula("add", [dtype, dtype], (a: Expr, b: Expr) => [a.add(b)]),
);

/** `a + b`. */
export const plus = (a: Tensor, b: Tensor): Tensor => map(addition(a.dtype), [a, b])[0];

/** The sum of the terms that are there, or `null` if none is. */
export const total = (terms: readonly (Tensor | null | undefined)[]): Tensor | null =>
  terms.reduce<Tensor | null>((sum, term) => (sum && term ? plus(sum, term) : (sum ?? term ?? null)), null);

/** `a` where the bool holds, else `b`, which has the same dtype. */
export const choose = (holds: Expr, a: Value, b: Value): Value =>
  a instanceof Complex ? a.where(holds, b as Complex) : holds.select(a, b as Expr);

const choice = mapper("where", (holds: Expr, a: Value, b: Value) => choose(holds, a, b));

/** The same for tensors, which broadcast. */
export const chooseWhere = (holds: Tensor, a: Tensor, b: Tensor): Tensor => choice([holds, a, b]);

const negation = mapper("logicalNot", (holds: Expr) => holds.not());

/** True where a bool tensor is false. */
export const not = (holds: Tensor): Tensor => negation([holds]);

const conjugate = mapper("conj", (z: Complex) => z.conj());

/** The complex conjugate, or a real tensor itself. */
export const conjugated = (x: Tensor): Tensor => (isComplex(x.dtype) ? conjugate([x]) : x);

const replace = mapper("maskedFill", (x: Value, holds: Expr) =>
  choose(holds, castValue(scalar(0, x instanceof Complex ? x.re.dtype : x.dtype), x.dtype), x),
);

/** `x`, with a number in its place where the bool holds. Nothing that `x` has there reaches a result or a gradient. */
export const replaceWhere = (x: Tensor, holds: Tensor, value: number): Tensor => replace([x, holds], [value]);
