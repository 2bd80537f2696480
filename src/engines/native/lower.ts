// Turns a kernel's statements into fragments: loops and branches into jumps, and registers into slots.
import { range } from "../../core/shape.js";
import {
  type Condition,
  type Instruction,
  type KernelSource,
  type Operand,
  type Operation,
  type Register,
  STORED,
  type Statement,
} from "../../language/ir.js";
import { forEachStatement } from "../../language/simplify.js";
import type { Registers } from "./allocate.js";
import { type Address, type Assembly, type Comparison, Label } from "./assembly.js";
import { FRAME } from "./frame.js";
import { copyFragment, fetchFragment, type IntValue, type Listing, Slot, STACK } from "./listing.js";
import type { Elements, IntOperation, Selection } from "./selection.js";

const MIRRORED = { equal: "equal", notEqual: "notEqual", less: "greater", lessEqual: "greaterEqual" } as const;
const OPPOSITE: Record<Comparison, Comparison> = {
  equal: "notEqual",
  notEqual: "equal",
  less: "greaterEqual",
  greaterEqual: "less",
  lessEqual: "greater",
  greater: "lessEqual",
};

const isOnInts = (op: Operation): op is IntOperation => op.startsWith("int");

class Lowering<Code extends Assembly> {
  private readonly slots: Slot[] = [];
  private readonly writes: number[] = [];

  constructor(
    private readonly kernel: KernelSource,
    private readonly listing: Listing<Code>,
    private readonly select: Selection,
    private readonly registers: Registers,
  ) {
    forEachStatement(kernel.body, (statement) => {
      if ("target" in statement && statement.target) {
        this.writes[statement.target.id] = 1 + (this.writes[statement.target.id] ?? 0);
      }
    });
  }

  statements(statements: readonly Statement[]): void {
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
    const a = this.listing.inSlot(this.value(isSwapped ? right : left));
    const comparison = isSwapped ? MIRRORED[test] : test;
    this.select.jumpIf(a, when ? comparison : OPPOSITE[comparison], this.value(isSwapped ? left : right), label);
  }

  private value(operand: Operand): IntValue {
    return typeof operand === "number" ? operand : this.slots[operand.id];
  }

  private assign(instruction: Instruction): void {
    const { fragments } = this.listing;
    const { target } = instruction;
    const result = this.instruction(instruction);
    if (!target || !result) return;
    if (this.writes[target.id] === 1) {
      this.slots[target.id] = result;
      return;
    }
    this.slots[target.id] ??= new Slot(result.isVector, true);
    const variable = this.slots[target.id];
    const last = fragments[fragments.length - 1];
    // The last fragment writes the variable itself, unless it would do so before it has read it.
    const isDirect =
      last?.target === result && !last.fetches && !(last.writesEarly && last.sources.includes(variable, 1));
    if (isDirect) fragments[fragments.length - 1] = { ...last, target: variable };
    else fragments.push(copyFragment(variable, result));
  }

  private fetch(home: Address): Slot {
    const fragment = fetchFragment(home, false);
    this.listing.fragments.push(fragment);
    return fragment.target;
  }

  private parameter(index: number): Slot {
    const { select, registers } = this;
    const { kind } = this.kernel.parameters[index];
    const address = { base: registers.frame, offset: 8 * (FRAME.arguments + index) };
    if (kind === "number") return select.splatArgument(address);
    if (kind !== "local") return this.fetch(address);
    return select.int("intAdd", this.fetch(address), this.fetch({ base: registers.stack, offset: STACK.locals }));
  }

  private instruction({ op, args, at }: Instruction): Slot | undefined {
    const { listing, select } = this;
    const values = args.map((arg) => this.value(arg));
    const [a, b, c, d] = values;
    const [first, second, third] = values as Slot[];
    const stored = (args[0] as Register | undefined)?.stored ?? listing.dtype;
    const elements: Elements = { stored, pointer: first, at };
    switch (op) {
      case "asInts":
      case "asFloats":
      case "move":
        return typeof a === "number" ? listing.inSlot(a) : listing.copy(a);
      case "parameter":
        return this.parameter(at);
      case "block":
        return this.fetch({ base: this.registers.stack, offset: STACK.block });
      case "constant":
        return listing.constant(at);
      case "constantInts":
        return listing.words((place) => values[place] as number);
      case "laneNumbers":
        return listing.floats(range(listing.lanes));
      case "fromInt":
        return typeof a === "number" ? listing.constant(a) : select.fromInt(a);
      case "splatInt":
        return select.splatInt(a);
      case "shuffle":
        return select.shuffle(first, values.slice(1) as number[]);
      case "advance": {
        const size = STORED[stored].bytes;
        return typeof b === "number" ? select.int("intAdd", first, b * size) : select.advance(first, b, size);
      }
      case "loadInt":
        return select.loadInt(elements);
      case "loadSplat":
        return select.loadSplat(elements);
      case "load":
        return select.load({ ...elements, count: b });
      case "loadStrided":
        return select.load({ ...elements, step: b, count: c });
      case "gather":
        return select.load({ ...elements, indices: second, count: c });
      case "store":
        return void select.store({ ...elements, count: c }, second);
      case "storeStrided":
        return void select.store({ ...elements, step: b, count: d }, third);
      case "scatter":
        return void select.store({ ...elements, indices: second, count: d }, third);
      case "storeInt":
        return void select.storeInt(elements, listing.inSlot(b));
      case "copy":
        return void select.copy(elements, second);
      case "prefetch":
        return void select.prefetch(elements);
      case "matrixLoad":
      case "matrixStore":
        return void select.matrix?.(op, [c as number], { ...elements, step: b });
      case "matricesOpen":
      case "matricesClose":
      case "matrixClear":
      case "matrixDot":
        return void select.matrix?.(op, values as number[], elements);
      default:
        return isOnInts(op) ? select.int(op, a, b ?? 0) : select.lanes[op](values as Slot[], at);
    }
  }
}

/** Appends the fragments of one block of a kernel to a listing. */
export function lower<Code extends Assembly>(
  kernel: KernelSource,
  listing: Listing<Code>,
  selection: Selection,
  registers: Registers,
): void {
  new Lowering(kernel, listing, selection, registers).statements(kernel.body);
}
