// What the assemblers of all processors have in common. Registers of both banks are plain numbers.

/** A place in the code that may be named before it is reached. */
export class Label {
  position = -1;
}

/** `base + index × scale + offset`, or a distance from a label. Only x64 has an index. */
export interface Address {
  readonly base: number | Label;
  readonly offset: number;
  readonly index?: number;
  readonly scale?: number;
}

/** A register, or memory. */
export type Place = number | Address;

/** A comparison of signed ints. */
export type Comparison = "equal" | "notEqual" | "less" | "greaterEqual" | "lessEqual" | "greater";

/** Collects the bytes of one function. These are the instructions that shared code emits. */
export interface Assembly {
  raw(...bytes: number[]): void;
  mark(label: Label, alignment?: number): void;
  /** Jumps if the last comparison came out so, or always. */
  jump(label: Label, comparison?: Comparison): void;
  /** Copies a general register. At most one of the places is memory. */
  move(target: Place, source: Place): void;
  /** Copies a whole vector. At most one of the places is memory. */
  moveVector(target: Place, source: Place): void;
  moveNumber(target: number, value: number): void;
  /** The code, with every label resolved. */
  finish(): Uint8Array;
}
