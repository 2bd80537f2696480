// Turns a kernel into a function `(frame, thread, first, end)` of the AArch64 calling convention, which runs the blocks
// from `first` up to `end`. The frame stays in X0.
import { range, roundUp } from "../../core/shape.js";
import type { KernelSource, Target } from "../../language/ir.js";
import type { Registers } from "../native/allocate.js";
import type { Address, Label } from "../native/assembly.js";
import { FRAME } from "../native/frame.js";
import { STACK } from "../native/listing.js";
import { translateFor } from "../native/machine.js";
import type { Selection } from "../native/selection.js";
import { copyElement, load, loadInt, loadSplat, prefetch, splatArgument, store, storeInt } from "./access.js";
import { Assembler, SP, X16, XZR } from "./assembler.js";
import { intVectorOperators, splatInt } from "./int-vectors.js";
import { advance, intOperation, jumpIf } from "./integers.js";
import { NeonListing, V31 } from "./listing.js";
import { shuffle, shuffleOperators } from "./shuffles.js";
import { maskOperators, vectorOperators } from "./vectors.js";

const [X0, X1, X2, X3] = [0, 1, 2, 3];
const from = (first: number, last: number): number[] => range(last + 1).slice(first);

/** A function must keep these, though of the vectors only the low halves. */
const CALLEE_SAVED = [...from(19, 28).map((x) => ["x", x] as const), ...from(8, 15).map((d) => ["d", d] as const)];
const SAVED_BYTES = roundUp(8 * CALLEE_SAVED.length, 16);

/** X18 belongs to the operating system, and debuggers follow X29 and X30. */
const REGISTERS: Registers = {
  general: [...from(1, 15), ...from(19, 28)],
  vector: range(V31),
  vectorBytes: 16,
  frame: X0,
  stack: SP,
};

const inFrame = (word: number): Address => ({ base: X0, offset: 8 * word });
const onStack = (offset: number): Address => ({ base: SP, offset });

const selectionFor = (listing: NeonListing): Selection => ({
  lanes: {
    ...vectorOperators(listing),
    ...intVectorOperators(listing),
    ...maskOperators(listing),
    ...shuffleOperators(listing),
  },
  int: (op, a, b) => intOperation(listing, op, a, b),
  advance: (pointer, count, size) => advance(listing, pointer, count, size),
  jumpIf: (a, comparison, b, label) => jumpIf(listing, a, comparison, b, label),
  fromInt: (value) => listing.vector("scvtf", [splatInt(listing, value)]),
  splatInt: (value) => splatInt(listing, value),
  shuffle: (x, sources) => shuffle(listing, x, sources),
  splatArgument: (address) => splatArgument(listing, address),
  load: (elements) => load(listing, elements),
  store: (elements, x) => store(listing, elements, x),
  loadSplat: (elements) => loadSplat(listing, elements),
  loadInt: (elements) => loadInt(listing, elements),
  storeInt: (elements, value) => storeInt(listing, elements, value),
  copy: (elements, source) => copyElement(listing, elements, source),
  prefetch: (elements) => prefetch(listing, elements),
});

function enter(code: Assembler, stackBytes: number): void {
  code.addNumber(SP, SP, -SAVED_BYTES);
  for (const [i, [bank, register]] of CALLEE_SAVED.entries()) code.access(`str ${bank}`, register, onStack(8 * i));
  code.addNumber(SP, SP, -roundUp(stackBytes, 16));
  code.move(X16, inFrame(FRAME.localBytes));
  code.general("mul", X1, X1, X16);
  code.move(X16, inFrame(FRAME.locals));
  code.general("add", X1, X1, X16);
  code.move(onStack(STACK.locals), X1);
  code.move(onStack(STACK.block), X2);
  code.move(onStack(STACK.end), X3);
}

function repeatOrLeave(code: Assembler, top: Label, stackBytes: number): void {
  code.move(X2, onStack(STACK.block));
  code.move(X3, onStack(STACK.end));
  code.addNumber(X2, X2, 1);
  code.move(onStack(STACK.block), X2);
  code.general("subs", XZR, X2, X3);
  code.jump(top, "less");
  code.addNumber(SP, SP, roundUp(stackBytes, 16));
  for (const [i, [bank, register]] of CALLEE_SAVED.entries()) code.access(`ldr ${bank}`, register, onStack(8 * i));
  code.addNumber(SP, SP, SAVED_BYTES);
  code.control("ret");
}

/** The kernel's machine code, followed by its constants. It may lie anywhere. */
export function translate(kernel: KernelSource, target: Target): Uint8Array {
  const [code, listing] = [new Assembler(), new NeonListing(kernel.dtype, target)];
  return translateFor(
    {
      code,
      listing,
      selection: selectionFor(listing),
      registers: REGISTERS,
      readsMemory: false,
      prune: (fragments) => listing.withoutIdleSplats(fragments),
      enter: (stackBytes) => enter(code, stackBytes),
      repeatOrLeave: (top, stackBytes) => repeatOrLeave(code, top, stackBytes),
    },
    kernel,
  );
}
