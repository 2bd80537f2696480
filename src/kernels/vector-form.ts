// Whether a formula can run on vectors, and in which lanes.
import { BoundedCache } from "../core/cache.js";
import { type DType, isLaneType, type LaneType, realOf } from "../core/dtype.js";
import type { Formula, Line } from "../formulas/formula.js";
import { FUNCTIONS, type FunctionName } from "../formulas/functions.js";
import type { Stored } from "../language/ir.js";

/** The functions that are operations on masks. */
const LOGIC = ["and", "or", "xor", "not", "where"];

/** What a pointer to a dtype points at; `null` if kernels cannot reach it. */
export function storedAs(dtype: DType): Stored | null {
  const real = realOf(dtype);
  if (real === "bool") return "uint8";
  return isLaneType(real) || real === "int32" || real === "uint8" ? real : null;
}

function hasVectorForm({ op, dtype, args }: Line): boolean {
  if (!storedAs(dtype)) return false;
  if (args.length === 0 || op === "cast" || LOGIC.includes(op)) return true;
  const { vector, whole, isTest, inDoubles } = FUNCTIONS[op as FunctionName];
  if (inDoubles === "float32" && dtype !== inDoubles) return false;
  return isTest || (vector !== undefined && (isLaneType(dtype) || !whole));
}

function chooseLaneType({ lines, results }: Formula): LaneType | null {
  if (!lines.every(hasVectorForm)) return null;
  // A float32 lane rounds an int32, which does no harm only if that is what the formula does first.
  const isInt32 = (line: number): boolean => lines[line].dtype === "int32";
  const fitsFloat32 = ({ op, dtype, args }: Line): boolean =>
    op === "input"
      ? dtype !== "float64"
      : (dtype === "float32" || dtype === "bool") && (op === "cast" || !args.some(isInt32));
  const needsDoubles =
    lines.some(({ op }) => FUNCTIONS[op as FunctionName]?.inDoubles) || results.some(({ dtype }) => dtype === "int32");
  return lines.every(fitsFloat32) && !needsDoubles ? "float32" : "float64";
}

/** What kernels need to know of a formula. */
export interface VectorForm {
  /** The narrowest lanes that can compute it; `null` if it needs the plain loops. */
  readonly laneType: LaneType | null;
  /** Stands for its key in the variant of a kernel, since a key is too long to look up at each launch. */
  readonly id: number;
  /** Roughly, its instructions. */
  readonly cost: number;
}

const forms = new BoundedCache<string, VectorForm>(4096);

let formsMade = 0;

/** The facts about a formula, which all formulas with its key share. */
export function vectorFormOf(formula: Formula): VectorForm {
  return forms.obtain(formula.key, () => ({
    laneType: chooseLaneType(formula),
    id: formsMade++,
    cost: formula.lines.reduce((sum, { op }) => sum + (FUNCTIONS[op as FunctionName]?.cost ?? 1), 0),
  }));
}

/** The narrowest lanes that can compute a formula; `null` if it needs the plain loops. */
export const laneTypeOf = (formula: Formula): LaneType | null => vectorFormOf(formula).laneType;
