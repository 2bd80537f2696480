// Turns a kernel into a function `(frame, thread, first, end)` of the System V calling convention, which runs the
// blocks from `first` up to `end`. The frame stays in RDI.
import {
  type Condition,
  type Instruction,
  type KernelSource,
  type Operand,
  type Register,
  STORED,
  type Statement,
  type Target,
} from "../../language/ir.js";
import { forEachStatement } from "../../language/simplify.js";
import { FRAME } from "../native/frame.js";
import {
  addressOf,
  copyElement,
  type Elements,
  emitSplat,
  load,
  loadInt,
  loadSplat,
  store,
  storeElement,
} from "./access.js";
import { allocate, copyPiece, placeOf } from "./allocate.js";
import { type Address, Assembler, CONDITIONS, Label, RAX, RBX, RCX, RDI, RDX, RSI, RSP } from "./assembler.js";
import { intVectorOperators, splatInt } from "./int-vectors.js";
import { advance, computeInt, type IntValue, inSlot, intOperation } from "./integers.js";
import { Listing, onStack, Slot, STACK } from "./listing.js";
import { maskOperators } from "./masks.js";
import { shuffle, shuffleOperators } from "./shuffles.js";
import { fromInt, type VectorOperators, vectorOperators } from "./vectors.js";

const CALLEE_SAVED = [RBX, 5, 12, 13, 14, 15];
/** Well within the stack of any thread that calls a kernel. */
const MOST_STACK_BYTES = 256 * 1024;

const MIRRORED = { equal: "equal", notEqual: "notEqual", less: "greater", lessEqual: "greaterEqual" } as const;

const inFrame = (word: number): Address => ({ base: RDI, offset: 8 * word });

class Translation {
  readonly listing: Listing;
  private readonly operators: VectorOperators;
  private readonly slots: Slot[] = [];
  private readonly writes: number[] = [];

  constructor(
    private readonly kernel: KernelSource,
    target: Target,
  ) {
    this.listing = new Listing(kernel.dtype, target);
    const tables = [vectorOperators, intVectorOperators, maskOperators, shuffleOperators];
    this.operators = Object.assign({}, ...tables.map((table) => table(this.listing)));
    forEachStatement(kernel.body, (statement) => {
      if ("target" in statement && statement.target) {
        this.writes[statement.target.id] = 1 + (this.writes[statement.target.id] ?? 0);
      }
    });
    this.statements(kernel.body);
  }

  private statements(statements: readonly Statement[]): void {
    const { listing } = this;
    const mark = (label: Label, loop = 0): void => listing.perform([], (code) => code.mark(label), loop);
    for (const statement of statements) {
      if (!("condition" in statement)) {
        this.assign(statement);
        continue;
      }
      const [skip, other] = [new Label(), new Label()];
      this.branch(statement.condition, false, skip);
      if (statement.op === "while") mark(other, 1);
      this.statements(statement.body);
      if (statement.op === "while") {
        this.branch(statement.condition, true, other);
        mark(skip, -1);
        continue;
      }
      if (statement.otherwise.length > 0) listing.perform([], (code) => code.jump(other));
      mark(skip);
      this.statements(statement.otherwise);
      mark(other);
    }
  }

  private branch({ test, left, right }: Condition, when: boolean, label: Label): void {
    const isSwapped = typeof left === "number";
    const a = inSlot(this.listing, this.value(isSwapped ? right : left));
    const b = this.value(isSwapped ? left : right);
    const condition = CONDITIONS[isSwapped ? MIRRORED[test] : test];
    this.listing.pieces.push({
      target: null,
      sources: typeof b === "number" ? [a] : [a, b],
      mayBeMemory: typeof b === "number" ? 1 : 2,
      emit(code, _, [first, second]) {
        if (typeof b === "number") code.withNumber("cmp", first, b);
        else code.general("cmp", first as number, second);
        code.jump(label, condition ^ Number(!when));
      },
    });
  }

  private value(operand: Operand): IntValue {
    return typeof operand === "number" ? operand : this.slots[operand.id];
  }

  private assign(instruction: Instruction): void {
    const { pieces } = this.listing;
    const { target } = instruction;
    const result = this.instruction(instruction);
    if (!target || !result) return;
    if (this.writes[target.id] === 1) {
      this.slots[target.id] = result;
      return;
    }
    this.slots[target.id] ??= new Slot(result.isVector);
    const variable = this.slots[target.id];
    const last = pieces[pieces.length - 1];
    // The last piece writes the variable itself, unless it would do so before it has read it.
    const isDirect = last?.target === result && !last.fetches && !last.writesEarly;
    if (isDirect) pieces[pieces.length - 1] = { ...last, target: variable };
    else pieces.push(copyPiece(variable, result));
  }

  private fetch(home: Address): Slot {
    const target = Object.assign(new Slot(false), { home });
    this.listing.pieces.push({
      target,
      sources: [],
      fetches: true,
      emit: (code, register) => code.move(register, home),
    });
    return target;
  }

  private parameter(index: number): Slot {
    const { listing } = this;
    const { kind } = this.kernel.parameters[index];
    const address = inFrame(FRAME.arguments + index);
    if (kind === "number")
      return listing.compute([], (code, target) => emitSplat(code, STORED[listing.dtype].bytes, target, address));
    if (kind !== "local") return this.fetch(address);
    return computeInt(listing, [], (code, target) => {
      code.move(target, address);
      code.general("add", target, onStack(STACK.locals));
    });
  }

  private instruction({ op, args, at }: Instruction): Slot | undefined {
    const { listing } = this;
    const values = args.map((arg) => this.value(arg));
    const [a, b, c, d] = values;
    const result = this.operators[op]?.(values as Slot[], at) ?? intOperation(listing, op, a, b);
    if (result) return result;
    const stored = (args[0] as Register | undefined)?.stored ?? listing.dtype;
    const elements: Elements = { stored, pointer: a as Slot, at };
    const size = STORED[stored].bytes;
    switch (op) {
      case "asInts":
      case "asFloats":
      case "move": {
        if (typeof a === "number") return inSlot(listing, a);
        const copy = new Slot(a.isVector);
        listing.pieces.push(copyPiece(copy, a));
        return copy;
      }
      case "parameter":
        return this.parameter(at);
      case "block":
        return this.fetch(onStack(STACK.block));
      case "constant":
        return listing.constant(at);
      case "fromInt":
        return fromInt(listing, a);
      case "constantInts":
        return listing.words((place) => values[place] as number);
      case "splatInt":
        return splatInt(listing, a);
      case "shuffle":
        return shuffle(listing, a as Slot, values.slice(1) as number[]);
      case "advance":
        return advance(listing, a as Slot, b, size);
      case "loadInt":
        return loadInt(listing, elements);
      case "loadSplat":
        return loadSplat(listing, elements);
      case "load":
        return load(listing, { ...elements, count: b });
      case "loadStrided":
        return load(listing, { ...elements, step: b, count: c });
      case "gather":
        return load(listing, { ...elements, indices: b as Slot, count: c });
      case "scatter":
        store(listing, { ...elements, indices: b as Slot, count: d }, c as Slot);
        break;
      case "copy":
        copyElement(listing, elements, b as Slot);
        break;
      case "store":
        store(listing, { ...elements, count: c }, b as Slot);
        break;
      case "storeStrided":
        store(listing, { ...elements, step: b, count: d }, c as Slot);
        break;
      case "storeInt":
        listing.perform([a as Slot, inSlot(listing, b)], (code, [base, source]) =>
          storeElement(code, size, addressOf(elements, base), source),
        );
        break;
      case "prefetch":
        listing.perform([a as Slot], (code, [base]) => code.general("prefetcht0", 0, addressOf(elements, base), 0));
        break;
      default:
        throw new Error(`the x64 engine cannot translate ${op}`);
    }
    return undefined;
  }
}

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

function repeatAndLeave(code: Assembler, top: Label): void {
  code.move(RAX, onStack(STACK.block));
  code.withNumber("add", RAX, 1);
  code.move(onStack(STACK.block), RAX);
  code.general("cmp", RAX, onStack(STACK.end));
  code.jump(top, CONDITIONS.less);
  code.move(RSP, onStack(STACK.caller));
  for (const register of CALLEE_SAVED.toReversed()) code.general("pop", 0, register, 0);
  code.bare("vzeroupper");
  code.bare("ret");
}

/** The kernel's machine code, followed by its constants. It may lie anywhere. */
export function translate(kernel: KernelSource, machine: Target): Uint8Array {
  const { vectorBytes } = machine;
  const { listing } = new Translation(kernel, machine);
  const { pieces, stackBytes } = allocate(listing.pieces, vectorBytes);
  if (stackBytes > MOST_STACK_BYTES) throw new Error(`the kernel ${kernel.name} is too large for the stack`);
  const [code, top] = [new Assembler(vectorBytes), new Label()];
  enter(code, stackBytes);
  code.mark(top);
  for (const { target, sources, emit } of pieces) emit(code, target?.register ?? -1, sources.map(placeOf));
  repeatAndLeave(code, top);
  code.mark(listing.pool, 64);
  for (const byte of listing.poolBytes) code.raw(byte);
  return code.finish();
}
