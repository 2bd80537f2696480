// What a kernel is once it is built: structured code over mutable registers. Engines translate exactly this.
import type { LaneType } from "../core/dtype.js";

/** What a pointer can point at. Loads and stores convert between it and the kernel's lane type. */
export type Stored = LaneType | "int32" | "uint8";

/** What a kernel may know of the machine that it is built for. */
export interface Target {
  /** Also the key into tables of tile sizes. */
  readonly name: "avx512" | "avx2" | "wasm" | "js";
  /** The size of a vector; 0 where there is one lane whatever the type. */
  readonly vectorBytes: number;
}

/** Registers are numbered from 0 in each kernel and may be assigned many times. */
export interface Register {
  readonly id: number;
  /** An int has at least 32 bits and must not overflow them. A mask has one flag a lane. */
  readonly type: "int" | "pointer" | "vector" | "mask";
  /** Set for pointers. */
  readonly stored?: Stored;
}

/** A register, or an int given as a number. */
export type Operand = Register | number;

/** `target = op(...args)`. An argument of type int may be a number. `at` is a constant offset in elements. */
export type Operation =
  /** (any) → the same type. */
  | "move"
  /** () → the launch's argument number `at`: an int, a pointer, or a number in every lane. */
  | "parameter"
  /** () → int: the number of the block being run. */
  | "block"
  /** (int, int) → int. Quotient and remainder take a dividend from 0 up and a divisor from 1 up. */
  | "intAdd"
  | "intSub"
  | "intMul"
  | "intDiv"
  | "intMod"
  | "intMin"
  | "intMax"
  /** (pointer, int) → pointer, that many elements on. */
  | "advance"
  /** (pointer to int32 or uint8) → int. */
  | "loadInt"
  /** (pointer to int32 or uint8, int). */
  | "storeInt"
  /** (pointer, count?) → vector. With a count from 0 to `lanes`, other lanes are 0 and their memory may not exist. */
  | "load"
  /** (pointer, vector, count?). Stored as int32 or uint8, lanes must be whole numbers in range. */
  | "store"
  /** (pointer, step, count?) → vector of elements `step` apart; any step, any stored type. */
  | "loadStrided"
  /** (pointer, step, vector, count?). */
  | "storeStrided"
  /** (pointer) → vector with that one element in every lane. */
  | "loadSplat"
  /** (pointer): a hint that the element will be read soon. The address need not exist. */
  | "prefetch"
  /** () → vector with `at` in every lane. */
  | "constant"
  /** () → vector 0, 1, 2, …. */
  | "laneNumbers"
  /** (int) → vector with it in every lane. */
  | "fromInt"
  /** (vector, vector) → vector. `min` is `a < b ? a : b` and `max` is `a > b ? a : b`, so NaN gives `b`. */
  | "add"
  | "sub"
  | "mul"
  | "div"
  | "min"
  | "max"
  /** (a, b) → the size of a with the sign of b. */
  | "copySign"
  /** (a, b, c) → a × b + c and c − a × b, fused where the machine can. */
  | "mulAdd"
  | "negMulAdd"
  /** (vector) → vector. `round` takes halves to even. */
  | "neg"
  | "abs"
  | "sqrt"
  | "floor"
  | "ceil"
  | "trunc"
  | "round"
  /** (x, n) → x × 2^n, for whole n within ±252 (float32) or ±2044 (float64). A NaN x gives NaN for any n. */
  | "scaleByPowerOfTwo"
  /** (n) → 2^n, for whole n for which that is a normal number. Any other n gives any value. */
  | "powerOfTwo"
  /** (x) → floor(log2 x), and x over 2 to that power, for a positive normal x. Any other x gives any value. */
  | "exponent"
  | "mantissa"
  /** (vector, vector) → mask. Only `notEqual` holds for NaN. */
  | "equal"
  | "notEqual"
  | "less"
  | "lessEqual"
  /** (mask, mask) → mask, and (mask) → mask. */
  | "and"
  | "or"
  | "xor"
  | "not"
  /** (mask) → int: 1 if any lane is set, else 0. */
  | "anyLane"
  /** (mask, a, b) → vector: a where set, else b. */
  | "select"
  /** (vector) → the sum, maximum or minimum of its lanes, in every lane. The last two may drop a NaN. */
  | "sumLanes"
  | "maxLanes"
  | "minLanes"
  /** (a, b) → the first and second half of a0, b0, a1, b1, …. */
  | "zipLow"
  | "zipHigh"
  /** (a, b) → the even and odd entries of a followed by b. */
  | "unzipEven"
  | "unzipOdd"
  /** (a, b) → in groups of `at` lanes, a0, b0, a2, b2, … and a1, b1, a3, b3, …. */
  | "weaveEven"
  | "weaveOdd";

/** One operation. The target may also be among the arguments, and is `null` for stores and hints. */
export interface Instruction {
  readonly op: Operation;
  readonly target: Register | null;
  readonly args: readonly Operand[];
  readonly at: number;
}

/** A comparison of two ints. */
export interface Condition {
  readonly test: "less" | "lessEqual" | "equal" | "notEqual";
  readonly left: Operand;
  readonly right: Operand;
}

/** An instruction, a loop that tests before each pass, or a branch. */
export type Statement =
  | Instruction
  | { readonly op: "while"; readonly condition: Condition; readonly body: readonly Statement[] }
  | {
      readonly op: "if";
      readonly condition: Condition;
      readonly body: readonly Statement[];
      readonly otherwise: readonly Statement[];
    };

/**
 * One argument of a launch. A view (if complex, its pointer is to the first real part) is passed
 * for an `input`, for an `output` (every element of which the launch
 * writes before reading it) and for an `update` (read and written). For `local`, a count of elements is passed, and
 * each thread gets that much memory of its own, aligned to 64 bytes, with undefined contents.
 */
export interface Parameter {
  readonly kind: "input" | "output" | "update" | "local" | "int" | "number";
  readonly name: string;
  /** The place in the list that is passed under `name`, or -1 if the value is passed bare. */
  readonly index: number;
  /** Set for the four kinds that are pointers. */
  readonly stored?: Stored;
}

/** Code that a launch runs once for each block, in any order and on any thread. */
export interface KernelSource {
  readonly name: string;
  readonly dtype: LaneType;
  readonly lanes: number;
  readonly parameters: readonly Parameter[];
  readonly registerCount: number;
  readonly body: readonly Statement[];
}

/** How many elements of a dtype a vector holds. */
export function lanesOf(target: Target, dtype: LaneType): number {
  return Math.max(1, target.vectorBytes / (dtype === "float32" ? 4 : 8));
}

/** Whether kernels become machine code as they are written, with no other compiler in between. */
export const isNative = ({ name }: Target): boolean => name === "avx2" || name === "avx512";
