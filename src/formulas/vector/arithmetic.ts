// What the vector functions are built from. Nothing here counts on `mulAdd` being fused.
import type { Vector } from "../../language/values.js";

/** The larger, or NaN if either is. */
export const maximum = (a: Vector, b: Vector): Vector => a.isNaN().select(a, a.max(b));
/** The smaller, or NaN if either is. */
export const minimum = (a: Vector, b: Vector): Vector => a.isNaN().select(a, a.min(b));
