// Turns a kernel into a function `(frame, thread, first, end)` of the System V calling convention, which runs the
// blocks from `first` up to `end`. The frame stays in RDI.
import { range } from "../../core/shape.js";
import type { KernelSource, Target } from "../../language/ir.js";
import type { Address, Label } from "../native/assembly.js";
import { FRAME } from "../native/frame.js";
import { STACK } from "../native/listing.js";
import { translateFor } from "../native/machine.js";
import type { Selection } from "../native/selection.js";
import { copyElement, load, loadInt, loadSplat, prefetch, splatArgument, store, storeInt } from "./access.js";
import { Assembler, RAX, RBX, RCX, RDI, RDX, RSI, RSP } from "./assembler.js";
import { intVectorOperators, splatInt } from "./int-vectors.js";
import { advance, intOperation, jumpIf } from "./integers.js";
import { AvxListing, onStack } from "./listing.js";
import { maskOperators } from "./masks.js";
import { matrixOperation } from "./matrices.js";
import { shuffle, shuffleOperators } from "./shuffles.js";
import { fromInt, vectorOperators } from "./vectors.js";

const GENERAL_REGISTERS = range(16).filter((register) => ![RAX, RDX, RSP, RDI].includes(register));
const CALLEE_SAVED = [RBX, 5, 12, 13, 14, 15];

const inFrame = (word: number): Address => ({ base: RDI, offset: 8 * word });

const selectionFor = (listing: AvxListing): Selection => ({
  lanes: {
    ...vectorOperators(listing),
    ...intVectorOperators(listing),
    ...maskOperators(listing),
    ...shuffleOperators(listing),
  },
  int: (op, a, b) => intOperation(listing, op, a, b),
  advance: (pointer, count, size) => advance(listing, pointer, count, size),
  jumpIf: (a, comparison, b, label) => jumpIf(listing, a, comparison, b, label),
  fromInt: (value) => fromInt(listing, value),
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
  matrix: (op, registers, elements) => matrixOperation(listing, op, registers, elements),
});

function enter(code: Assembler, stackBytes: number): void {
  for (const register of CALLEE_SAVED) code.general("push", 0, register, 0);
  code.move(RAX, RSP);
  code.withNumber("sub", RSP, stackBytes);
  code.withNumber("and", RSP, -64);
  code.move(onStack(STACK.caller), RAX);
  code.general("imul", RSI, inFrame(FRAME.localBytes));
  code.general("add", RSI, inFrame(FRAME.locals));
  code.move(onStack(STACK.locals), RSI);
  code.move(onStack(STACK.block), RDX);
  code.move(onStack(STACK.end), RCX);
}

function repeatOrLeave(code: Assembler, top: Label): void {
  code.move(RAX, onStack(STACK.block));
  code.withNumber("add", RAX, 1);
  code.move(onStack(STACK.block), RAX);
  code.general("cmp", RAX, onStack(STACK.end));
  code.jump(top, "less");
  code.move(RSP, onStack(STACK.caller));
  for (const register of CALLEE_SAVED.toReversed()) code.general("pop", 0, register, 0);
  code.bare("vzeroupper");
  code.bare("ret");
}

/** The kernel's machine code, followed by its constants. It may lie anywhere. */
export function translate(kernel: KernelSource, target: Target): Uint8Array {
  const { vectorBytes } = target;
  const [code, listing] = [new Assembler(vectorBytes), new AvxListing(kernel.dtype, target)];
  return translateFor(
    {
      code,
      listing,
      selection: selectionFor(listing),
      registers: { general: GENERAL_REGISTERS, vector: range(target.registers), vectorBytes, frame: RDI, stack: RSP },
      readsMemory: true,
      enter: (stackBytes) => enter(code, stackBytes),
      repeatOrLeave: (top) => repeatOrLeave(code, top),
    },
    kernel,
  );
}
