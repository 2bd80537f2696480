// Formulas with their bare numbers, and the few that every device needs.
import { type DType, realOf } from "../core/dtype.js";
import { castValue } from "./complex.js";
import { type Expr, scalar } from "./expr.js";
import { conversion, defineFormula, type Formula, perDtype } from "./formula.js";

/** A formula with its bare numbers. */
export interface Mapping {
  readonly formula: Formula;
  readonly scalars: readonly number[];
}

/** The scalars of a formula that takes none. */
export const NO_SCALARS: readonly number[] = [];

/** What copies, or converts between two dtypes. */
export const copying = (from: DType, to = from): Mapping => ({ formula: conversion(from, to), scalars: NO_SCALARS });

const filling = perDtype((dtype) => defineFormula("fill", [], () => [castValue(scalar(0, realOf(dtype)), dtype)]));

/** The parameters of a map that gives one number. */
export const fillingWith = (value: number, dtype: DType): Mapping => ({ formula: filling(dtype), scalars: [value] });

/** Whether an entry is the extreme beside it. Where there is a NaN, that is the extreme. */
export const reaches: (dtype: DType) => Formula = perDtype((dtype: DType) =>
  defineFormula("reaches", [dtype, dtype], (x: Expr, extreme: Expr) => [x.equal(extreme).or(x.isNaN())]),
);
