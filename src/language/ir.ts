// What a kernel is once it is built: structured code over mutable registers. Engines translate exactly this.
import { type DType, type LaneType, realOf } from "../core/dtype.js";
import type { View } from "../core/view.js";
import type { MatrixOperation, Operation, OptionalOperation } from "./operations.js";

export type { MatrixOperation, Operation, OptionalOperation };

/** What a pointer can point at, with its size and family. */
export const STORED = {
  uint8: { bytes: 1, kind: "unsigned" },
  int8: { bytes: 1, kind: "signed" },
  uint16: { bytes: 2, kind: "unsigned" },
  int16: { bytes: 2, kind: "signed" },
  uint32: { bytes: 4, kind: "unsigned" },
  int32: { bytes: 4, kind: "signed" },
  int64: { bytes: 8, kind: "signed" },
  float16: { bytes: 2, kind: "float" },
  bfloat16: { bytes: 2, kind: "float" },
  float32: { bytes: 4, kind: "float" },
  float64: { bytes: 8, kind: "float" },
} as const;

/** What a pointer can point at. Loads and stores convert between it and the lanes. */
export type Stored = keyof typeof STORED;

/** What a pointer to a dtype points at: bytes for bool, and the parts of a complex number. */
export const storedAs = (dtype: DType): Stored => (dtype === "bool" ? "uint8" : (realOf(dtype) as Stored));

/** What a kernel may know of the machine that it is built for. */
export interface Target {
  /** Tells the kernels of one target from another's in a cache. */
  readonly name: "avx512" | "avx2" | "neon" | "wasm" | "js";
  /** The size of a vector; 0 where there is one lane whatever the type. */
  readonly vectorBytes: number;
  /** How many vectors a kernel can keep in registers. */
  readonly registers: number;
  /** Whether part of a vector is loaded or stored as cheaply as a whole one. */
  readonly maskedLoads: boolean;
  /** Whether elements as wide as a lane are gathered by one instruction. */
  readonly gathers?: boolean;
  /** Whether a factor may be one lane of a vector, spread by `shuffle`, at no cost. */
  readonly multipliesByLane?: boolean;
  /** Whether it has a matrix unit. A vector is then as long as a row of that unit's registers. */
  readonly hasMatrixUnit?: boolean;
  /** Whether kernels become machine code as they are written, with no other compiler in between. */
  readonly isNative: boolean;
  /** Whether the engine translates this operation itself, in kernels of this dtype. */
  has(op: OptionalOperation, dtype: LaneType): boolean;
}

/** Registers are numbered from 0 in each kernel and may be assigned many times. */
export interface Register {
  readonly id: number;
  /** An int has at least 32 bits and must not overflow them. The last three have a value in each lane. */
  readonly type: "int" | "pointer" | "vector" | "ints" | "mask";
  /** Set for pointers. */
  readonly stored?: Stored;
}

/** A register, or an int given as a number. */
export type Operand = Register | number;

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

/**
 * Does a whole launch with the methods of typed arrays, given its arguments by name, or returns false. That is quicker
 * on an engine that would copy the operands in and out.
 */
export type Shortcut = (argument: (name: string, index: number) => View | number) => boolean;

/** Code that a launch runs once for each block, in any order and on any thread. */
export interface KernelSource {
  readonly name: string;
  readonly dtype: LaneType;
  readonly lanes: number;
  readonly parameters: readonly Parameter[];
  readonly shortcut?: Shortcut;
  readonly registerCount: number;
  readonly body: readonly Statement[];
}

/** How many elements of a dtype a vector holds. */
export function lanesOf(target: Target, dtype: LaneType): number {
  return Math.max(1, target.vectorBytes / (dtype === "float32" ? 4 : 8));
}
