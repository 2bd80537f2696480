// As much of WebAssembly's binary format as kernels need. Code is written as expressions: an instruction is a function
// of the code of its operands.

/** Bytes, nested as they were put together. */
export type Code = number | readonly Code[];
/** Gives the code that leaves the operands on the stack and then runs an instruction. */
export type Operator = (...operands: Code[]) => Code;

/** The type of ints and pointers. */
export const I32 = 0x7f;
/** The type of vectors and masks. */
export const V128 = 0x7b;
/** The most pages that a memory can have. */
export const MOST_PAGES = 65_536;

/** The bytes in order. */
function flatten(code: Code, bytes: number[] = []): number[] {
  if (typeof code === "number") bytes.push(code);
  else for (const part of code) flatten(part, bytes);
  return bytes;
}

const unsigned = (n: number): Code => (n < 0x80 ? n : [(n & 0x7f) | 0x80, unsigned(n >>> 7)]);
const signed = (n: number): Code => (n >= -0x40 && n < 0x40 ? n & 0x7f : [(n & 0x7f) | 0x80, signed(n >> 7)]);
const list = (items: readonly Code[]): Code => [unsigned(items.length), items];
const sized = (code: Code): Code => list(flatten(code));
const name = (text: string): Code => list(Array.from(text, (letter) => letter.charCodeAt(0) & 0x7f));

function plain(opcode: Code): Operator {
  return (...operands) => [operands, opcode];
}

/** The SIMD instruction with this number. */
export const simd = (opcode: number): Operator => plain([0xfd, unsigned(opcode)]);

/** An address: code that gives an int, and a constant number of bytes to add, from 0 up. */
export type Address = readonly [base: Code, offset: number];

function access(opcode: Code): (address: Address, ...value: Code[]) => Code {
  return ([base, offset], ...value) => [base, value, opcode, 0, unsigned(offset)];
}

/** Instructions on 32-bit ints. */
export const i32 = {
  constant: (value: number): Code => [0x41, signed(value | 0)],
  load: access(0x28),
  loadSignedByte: access(0x2c),
  loadByte: access(0x2d),
  loadSignedShort: access(0x2e),
  loadShort: access(0x2f),
  store: access(0x36),
  storeByte: access(0x3a),
  storeShort: access(0x3b),
  /** (a, b, condition). */
  select: plain(0x1b),
  equal: plain(0x46),
  notEqual: plain(0x47),
  less: plain(0x48),
  lessEqual: plain(0x4c),
  add: plain(0x6a),
  sub: plain(0x6b),
  mul: plain(0x6c),
  div: plain(0x6e),
  mod: plain(0x70),
  and: plain(0x71),
  or: plain(0x72),
  xor: plain(0x73),
  shiftLeft: plain(0x74),
  shiftRight: plain(0x75),
  countBits: plain(0x69),
  toInt64: plain(0xac),
  toFloat32: plain(0xb2),
  toFloat64: plain(0xb7),
};

/** Instructions on 64-bit ints. */
export const i64 = { load: access(0x29), store: access(0x37) };

/** Instructions on vectors of any type. A `size` is 1, 2, 4 or 8 bytes. */
export const v128 = {
  constant: (bytes: Code): Code => [0xfd, 12, bytes],
  load: access([0xfd, 0]),
  store: access([0xfd, 11]),
  loadSplat: (size: number, address: Address): Code => access([0xfd, 7 + Math.log2(size)])(address),
  loadLane: (size: number, address: Address, vector: Code, lane: number): Code => [
    access([0xfd, 84 + Math.log2(size)])(address, vector),
    lane,
  ],
  storeLane: (size: number, address: Address, vector: Code, lane: number): Code => [
    access([0xfd, 88 + Math.log2(size)])(address, vector),
    lane,
  ],
  /** Picks lanes of `a` followed by `b`. Their size is 16 bytes over the number picked. */
  shuffle(a: Code, b: Code, lanes: readonly number[]): Code {
    const size = 16 / lanes.length;
    return [a, b, 0xfd, 13, lanes.map((lane) => Array.from({ length: size }, (_, byte) => lane * size + byte))];
  },
  not: simd(77),
  and: simd(78),
  or: simd(80),
  xor: simd(81),
  /** (a, b, bits). */
  bitSelect: simd(82),
  anyTrue: simd(83),
  splatInt: simd(17),
  lessInts: simd(57),
  /** The 32-bit word in a lane. */
  word: (vector: Code, lane: number): Code => [vector, 0xfd, 27, lane],
  /** (bytes, indices). */
  swizzle: simd(14),
  /** Doubles the size of the integers in the low half. */
  widen: (size: number, isSigned: boolean, vector: Code): Code =>
    simd(135 + 32 * Math.log2(size) + (isSigned ? 0 : 2))(vector),
  /** The unsigned 64-bit products of the two low words, and of the two high words. */
  mulLowWords: simd(222),
  mulHighWords: simd(223),
  dotShorts: simd(186),
  /** (signed bytes, bytes from 0 to 127, total). */
  relaxedDotBytes: simd(275),
  narrowDoubles: simd(94),
  widenFloats: simd(95),
};

/** Variables, calls and control flow. */
export const flow = {
  get: (local: number): Code => [0x20, unsigned(local)],
  set: (local: number, value: Code): Code => [value, 0x21, unsigned(local)],
  getGlobal: (global: number): Code => [0x23, unsigned(global)],
  call: (index: number, ...args: Code[]): Code => [args, 0x10, index],
  if: (condition: Code, body: Code, otherwise: Code = []): Code => [condition, 0x04, 0x40, body, 0x05, otherwise, 0x0b],
  doWhile: (body: Code, condition: Code): Code => [0x03, 0x40, body, condition, 0x0d, 0, 0x0b],
};

/** A function that takes ints and returns nothing. */
export interface Routine {
  /** What it is exported as, which is also what a profiler shows. */
  readonly name: string;
  readonly parameters: number;
  /** The type of each variable after the parameters. */
  readonly variables: readonly number[];
  readonly body: Code;
}

/** A module that imports `pullback.memory` and has a global vector for each of `vectors`. */
export function encodeModule(
  routines: readonly Routine[],
  vectors: readonly Code[],
  shared: boolean,
): Uint8Array<ArrayBuffer> {
  const section = (id: number, items: readonly Code[]): Code => [id, sized(list(items))];
  const types = routines.map(({ parameters }) => [0x60, list(Array(parameters).fill(I32)), 0]);
  const memory = [name("pullback"), name("memory"), 0x02, shared ? [0x03, 0, unsigned(MOST_PAGES)] : [0x00, 0]];
  const functions = routines.map((_, index) => index);
  const globals = vectors.map((bytes) => [V128, 1, v128.constant(bytes), 0x0b]);
  const exports = routines.map((routine, index) => [name(routine.name), 0x00, index]);
  const bodies = routines.map(({ variables, body }) => sized([list(variables.map((type) => [1, type])), body, 0x0b]));
  const sections = [section(1, types), section(2, [memory]), section(3, functions), section(6, globals)];
  return new Uint8Array(flatten([0, 0x61, 0x73, 0x6d, 1, 0, 0, 0, sections, section(7, exports), section(10, bodies)]));
}
