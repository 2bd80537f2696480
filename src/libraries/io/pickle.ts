// Python's pickle, read as data. A pickle is a program for a stack machine that may name any function to call. Here a
// name only picks from the caller's table, so nothing that the file chooses can run.
import { quote } from "../../core/errors.js";
import type { Source } from "./reading.js";

/** Stands in for a Python function or class. */
export type Constructor = (args: readonly unknown[]) => unknown;

/** What a pickle may refer to. */
export interface Vocabulary {
  /** The value, or the `Constructor`, for a name such as "collections.OrderedDict". It throws for any other. */
  lookUp(name: string): unknown;
  /** The value for an id of something that is stored outside the pickle. */
  persistent(id: unknown): unknown;
}

/** An instruction can make an object, so it counts as this many bytes against the limit on headers. */
const BYTES_PER_INSTRUCTION = 16;
const STOP = 0x2e;

/** The state of the machine. Lists, tuples and sets are arrays, and dictionaries are maps. */
class Machine {
  position = 0;
  stack: unknown[] = [];
  /** The stacks that marks have set aside. */
  readonly outer: unknown[][] = [];
  readonly memo = new Map<number, unknown>();

  constructor(
    readonly source: Source,
    readonly bytes: Uint8Array,
    readonly vocabulary: Vocabulary,
  ) {}

  damaged(cause: string): Error {
    return this.source.fail`the pickle is damaged at byte ${this.position}: ${cause}`;
  }

  take(length: number): Uint8Array {
    if (!(length >= 0 && length <= this.bytes.length - this.position)) throw this.damaged("it is truncated");
    this.position += length;
    return this.bytes.subarray(this.position - length, this.position);
  }

  /** A little-endian number. One beyond 2^53 is rounded. */
  unsigned(length: number): number {
    return this.take(length).reduceRight((sum, byte) => 256 * sum + byte, 0);
  }

  signed(length: number): number {
    const digits = this.take(length);
    return digits.reduceRight((sum, byte) => 256 * sum + byte, digits[length - 1] > 127 ? -1 : 0);
  }

  text(length: number): string {
    return new TextDecoder("utf-8", { ignoreBOM: true }).decode(this.take(length));
  }

  line(): string {
    const text = this.text(this.bytes.indexOf(0x0a, this.position) - this.position);
    this.position++;
    return text;
  }

  push(value: unknown): void {
    this.stack.push(value);
  }

  pop(count: number): unknown[] {
    if (this.stack.length < count) throw this.damaged("the stack is empty");
    return this.stack.splice(this.stack.length - count);
  }

  peek(): unknown {
    if (this.stack.length === 0) throw this.damaged("the stack is empty");
    return this.stack.at(-1);
  }

  mark(): void {
    this.outer.push(this.stack);
    this.stack = [];
  }

  /** Takes all that was pushed since the last mark. */
  popMarked(): unknown[] {
    const [items, outer] = [this.stack, this.outer.pop()];
    if (!outer) throw this.damaged("a mark is missing");
    this.stack = outer;
    return items;
  }

  recall(index: number): void {
    if (!this.memo.has(index)) throw this.damaged(`nothing is remembered as ${index}`);
    this.push(this.memo.get(index));
  }

  append(items: readonly unknown[]): void {
    const list = this.peek();
    if (!Array.isArray(list)) throw this.damaged("items are added to what is no list");
    for (const item of items) list.push(item);
  }

  setItems(items: readonly unknown[]): void {
    const dict = this.peek();
    if (!(dict instanceof Map) || items.length % 2) throw this.damaged("items are set in what is no dictionary");
    for (let i = 0; i < items.length; i += 2) dict.set(items[i], items[i + 1]);
  }

  name([module, name]: readonly unknown[]): void {
    if (typeof module !== "string" || typeof name !== "string") throw this.damaged("a name is not text");
    this.push(this.vocabulary.lookUp(`${module}.${name}`));
  }

  call([callee, args]: readonly unknown[]): void {
    if (typeof callee !== "function" || !Array.isArray(args)) throw this.damaged(`it calls ${quote(callee)}`);
    this.push((callee as Constructor)(args));
  }

  /** Attributes are dropped. A state dict has one, which holds the versions of its layers. */
  setAttributes(): void {
    this.pop(1);
    if (!(this.peek() instanceof Map)) throw this.damaged("attributes are set on what is no dictionary");
  }
}

/** The binary instructions of protocols 2 to 5, with their names in Python's pickletools. */
const INSTRUCTIONS: Partial<Record<number, (m: Machine) => unknown>> = {
  128: (m) => m.take(1), // PROTO
  149: (m) => m.take(8), // FRAME
  40: (m) => m.mark(), // MARK
  48: (m) => m.pop(1), // POP
  49: (m) => m.popMarked(), // POP_MARK

  78: (m) => m.push(null), // NONE
  136: (m) => m.push(true), // NEWTRUE
  137: (m) => m.push(false), // NEWFALSE
  75: (m) => m.push(m.unsigned(1)), // BININT1
  77: (m) => m.push(m.unsigned(2)), // BININT2
  74: (m) => m.push(m.signed(4)), // BININT
  138: (m) => m.push(m.signed(m.unsigned(1))), // LONG1
  71: (m) => m.push(new DataView(Uint8Array.from(m.take(8)).buffer).getFloat64(0)), // BINFLOAT
  140: (m) => m.push(m.text(m.unsigned(1))), // SHORT_BINUNICODE
  88: (m) => m.push(m.text(m.unsigned(4))), // BINUNICODE
  85: (m) => m.push(m.text(m.unsigned(1))), // SHORT_BINSTRING
  84: (m) => m.push(m.text(m.unsigned(4))), // BINSTRING
  67: (m) => m.push(m.take(m.unsigned(1))), // SHORT_BINBYTES
  66: (m) => m.push(m.take(m.unsigned(4))), // BINBYTES
  150: (m) => m.push(m.take(m.unsigned(8))), // BYTEARRAY8

  41: (m) => m.push([]), // EMPTY_TUPLE
  133: (m) => m.push(m.pop(1)), // TUPLE1
  134: (m) => m.push(m.pop(2)), // TUPLE2
  135: (m) => m.push(m.pop(3)), // TUPLE3
  116: (m) => m.push(m.popMarked()), // TUPLE
  93: (m) => m.push([]), // EMPTY_LIST
  97: (m) => m.append(m.pop(1)), // APPEND
  101: (m) => m.append(m.popMarked()), // APPENDS
  143: (m) => m.push([]), // EMPTY_SET
  144: (m) => m.append(m.popMarked()), // ADDITEMS
  145: (m) => m.push(m.popMarked()), // FROZENSET
  125: (m) => m.push(new Map()), // EMPTY_DICT
  115: (m) => m.setItems(m.pop(2)), // SETITEM
  117: (m) => m.setItems(m.popMarked()), // SETITEMS

  113: (m) => m.memo.set(m.unsigned(1), m.peek()), // BINPUT
  114: (m) => m.memo.set(m.unsigned(4), m.peek()), // LONG_BINPUT
  148: (m) => m.memo.set(m.memo.size, m.peek()), // MEMOIZE
  104: (m) => m.recall(m.unsigned(1)), // BINGET
  106: (m) => m.recall(m.unsigned(4)), // LONG_BINGET

  99: (m) => m.name([m.line(), m.line()]), // GLOBAL
  147: (m) => m.name(m.pop(2)), // STACK_GLOBAL
  82: (m) => m.call(m.pop(2)), // REDUCE
  129: (m) => m.call(m.pop(2)), // NEWOBJ
  98: (m) => m.setAttributes(), // BUILD
  81: (m) => m.push(m.vocabulary.persistent(m.pop(1)[0])), // BINPERSID
};

/** The value that a pickle describes. Time and memory are linear in its length. */
export function unpickle(source: Source, bytes: Uint8Array, vocabulary: Vocabulary): unknown {
  const machine = new Machine(source, bytes, vocabulary);
  for (let count = 1; ; count++) {
    source.checkLimit("maxHeaderBytes", "the pickle's objects take", count * BYTES_PER_INSTRUCTION);
    const code = machine.unsigned(1);
    if (code === STOP) return machine.peek();
    const instruction = INSTRUCTIONS[code];
    if (!instruction) throw machine.damaged(`the instruction ${code} is not one that torch.save writes`);
    instruction(machine);
  }
}
