// What a processor must say about each operation of the kernel language. A new operation counts as one on lanes, so
// that no engine compiles until it has a translation.
import type { MatrixOperation, Operation, Stored } from "../../language/ir.js";
import type { Address, Comparison, Label } from "./assembly.js";
import type { IntValue, Slot } from "./listing.js";

/** The arithmetic on ints. */
export type IntOperation = Extract<Operation, `int${string}`>;

/** The operations that take more than slots, and which `lower` puts in other terms. */
export type LoweredOperation =
  | "move"
  | "asInts"
  | "asFloats"
  | "parameter"
  | "block"
  | "constant"
  | "constantInts"
  | "laneNumbers"
  | "fromInt"
  | "splatInt"
  | "shuffle"
  | "advance"
  | "loadInt"
  | "storeInt"
  | "copy"
  | "load"
  | "store"
  | "loadStrided"
  | "storeStrided"
  | "gather"
  | "scatter"
  | "loadSplat"
  | "prefetch";

/** The operations on vectors, ints and masks. */
export type LaneOperation = Exclude<Operation, IntOperation | LoweredOperation | MatrixOperation>;

/** Appends an operation. `at` is the instruction's constant. */
export type LaneOperator = (operands: readonly Slot[], at: number) => Slot;

/** The translations of some operations on lanes. */
export type LaneOperators = Partial<Record<LaneOperation, LaneOperator>>;

/** The elements that a load or a store works on. */
export interface Elements {
  readonly stored: Stored;
  readonly pointer: Slot;
  /** How many elements after the pointer the first is. */
  readonly at: number;
  /** Absent where they are neighbours, or have indices. */
  readonly step?: IntValue;
  /** Each lane's distance from the first. */
  readonly indices?: Slot;
  /** Absent where there is one for each lane. */
  readonly count?: IntValue;
}

/** Whether elements lie side by side. */
export const areNeighbours = ({ step, indices }: Elements): boolean => step === undefined && indices === undefined;

/** Chooses a processor's instructions. Each function appends fragments to the listing that it was made for. */
export interface Selection {
  readonly lanes: Readonly<Record<LaneOperation, LaneOperator>>;
  int(op: IntOperation, a: IntValue, b: IntValue): Slot;
  /** The pointer `count` elements of `size` bytes further on. */
  advance(pointer: Slot, count: Slot, size: number): Slot;
  jumpIf(a: Slot, comparison: Comparison, b: IntValue, label: Label): void;
  /** An int in every lane, as a float and as an integer. */
  fromInt(value: Slot): Slot;
  splatInt(value: IntValue): Slot;
  shuffle(x: Slot, sources: readonly number[]): Slot;
  /** The float at an address in every lane. */
  splatArgument(address: Address): Slot;
  /** Lanes beyond the count are 0. */
  load(elements: Elements): Slot;
  /** Writes no byte but the elements'. */
  store(elements: Elements, x: Slot): void;
  /** These five touch only the first element. */
  loadSplat(elements: Elements): Slot;
  loadInt(elements: Elements): Slot;
  storeInt(elements: Elements, value: Slot): void;
  copy(elements: Elements, source: Slot): void;
  prefetch(elements: Elements): void;
  /** For a processor with a matrix unit. A load or a store has `elements`, whose step is that from row to row. */
  matrix?(op: MatrixOperation, registers: readonly number[], elements: Elements): void;
}
