// The lanes in which a formula runs, and what it costs there.
import { BoundedCache } from "../core/cache.js";
import { DTYPES, type DType, isHalf, isInexact, type LaneType } from "../core/dtype.js";
import type { Formula, Line } from "../formulas/formula.js";
import { FUNCTIONS, type FunctionName, type Row } from "../formulas/functions.js";

const rowOf = ({ op }: Line): Row | undefined => FUNCTIONS[op as FunctionName];

function needsDoubles(line: Line, given: DType | undefined): boolean {
  const { op, dtype } = line;
  if (DTYPES[dtype].itemsize === 8) return true;
  // By way of a float32, these would be rounded twice.
  if (op === "scalar") return isHalf(dtype);
  if (op === "cast") return given === "int32" && dtype === "bfloat16";
  const row = rowOf(line);
  // Integers take a function of floats as the plain loops do.
  if (row?.vector && !row.ints && !isInexact(dtype)) return true;
  return row?.inDoubles?.includes(isHalf(dtype) ? "float32" : dtype) ?? false;
}

/** What kernels need to know of a formula. */
export interface VectorForm {
  /** The narrowest lanes that can compute it. */
  readonly laneType: LaneType;
  /** Stands for its key in the variant of a kernel, since a key is too long to look up at each launch. */
  readonly id: number;
  /** Roughly, its instructions. */
  readonly cost: number;
}

/** Nearly all of its bytes are keys. */
const forms = new BoundedCache<VectorForm>(2 ** 23, () => 0);

let formsMade = 0;

/** The facts about a formula, which all formulas with its key share. */
export function vectorFormOf({ key, lines }: Formula): VectorForm {
  return forms.obtain(key, () => ({
    laneType: lines.some((line) => needsDoubles(line, lines[line.args[0]]?.dtype)) ? "float64" : "float32",
    id: formsMade++,
    cost: lines.reduce((sum, line) => sum + (rowOf(line)?.cost ?? 1), 0),
  }));
}

/** The narrowest lanes that can compute a formula. */
export const laneTypeOf = (formula: Formula): LaneType => vectorFormOf(formula).laneType;
