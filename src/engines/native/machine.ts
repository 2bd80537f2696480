// The way from a kernel to machine code, given a description of the processor.
import type { KernelSource } from "../../language/ir.js";
import { allocate, hoistConstants, placeOf, type Registers } from "./allocate.js";
import { type Assembly, Label } from "./assembly.js";
import type { Fragment, Listing } from "./listing.js";
import { lower } from "./lower.js";
import type { Selection } from "./selection.js";

/** Well within the stack of any thread that calls a kernel. */
const MOST_STACK_BYTES = 256 * 1024;

/** A processor, as it translates one kernel. */
export interface Machine<Code extends Assembly> {
  readonly code: Code;
  readonly listing: Listing<Code>;
  readonly selection: Selection;
  readonly registers: Registers;
  /** Whether arithmetic reads an operand from memory at no cost. If not, loops keep their constants in registers. */
  readonly readsMemory: boolean;
  /** Drops fragments that turned out not to be needed. */
  prune?(fragments: readonly Fragment<Code>[]): readonly Fragment<Code>[];
  /** Emits the start of the function, which fills in the start of a stack frame of this size. */
  enter(stackBytes: number): void;
  /** Emits the end: on to `top` with the next block, or back to the caller. */
  repeatOrLeave(top: Label, stackBytes: number): void;
}

/** The kernel's machine code, followed by its constants. It may lie anywhere. */
export function translateFor<Code extends Assembly>(machine: Machine<Code>, kernel: KernelSource): Uint8Array {
  const { code, listing, registers } = machine;
  lower(kernel, listing, machine.selection, registers);
  const needed = machine.prune?.(listing.fragments) ?? listing.fragments;
  const { fragments, stackBytes } = allocate(machine.readsMemory ? needed : hoistConstants(needed), registers);
  if (stackBytes > MOST_STACK_BYTES) throw new Error(`the kernel ${kernel.name} is too large for the stack`);
  const top = new Label();
  machine.enter(stackBytes);
  code.mark(top);
  for (const { target, sources, emit } of fragments) emit(code, target?.register ?? -1, sources.map(placeOf));
  machine.repeatOrLeave(top, stackBytes);
  code.mark(listing.pool, 64);
  for (const byte of listing.poolBytes) code.raw(byte);
  return code.finish();
}
