// As much of the x86-64 encoding as kernels need. Registers of both banks are plain numbers.

/** The general registers that have a job of their own. */
export const [RAX, RCX, RDX, RBX, RSP, RSI, RDI] = [0, 1, 2, 3, 4, 6, 7];

/** A place in the code that may be named before it is reached. */
export class Label {
  position = -1;
}

/** `base + index × scale + offset`, or a distance from a label. */
export interface Address {
  readonly base: number | Label;
  readonly offset: number;
  readonly index?: number;
  readonly scale?: number;
}

/** A register, or memory. */
export type Place = number | Address;

/** A vector instruction: its prefix (none, 66, F3, F2), its map (0F, 0F38, 0F3A), its byte and its W bit. */
export type Opcode = readonly [prefix: number, map: number, byte: number, wide?: number];

/** What a vector instruction may have beyond its three operands. */
export interface Extras {
  /** In bytes, where it is not a whole vector. */
  readonly width?: number;
  readonly immediate?: number;
  /** AVX-512: lanes that are not set in k1 are left alone, or cleared. */
  readonly mask?: "keep" | "clear";
  /** AVX-512: the size of the memory operand, which lets a multiple of it be a one-byte displacement. */
  readonly touches?: number;
  /** Keeps the older encoding under AVX-512, which instructions on mask registers have. */
  readonly short?: boolean;
}

/** The condition codes of signed comparisons. Flipping the lowest bit gives the opposite. */
export const CONDITIONS = { equal: 4, notEqual: 5, less: 12, greaterEqual: 13, lessEqual: 14, greater: 15 } as const;

const isByte = (value: number): boolean => Number.isInteger(value) && value >= -128 && value < 128;
const bit = (value: number, place: number): number => (value >> place) & 1;

/** The bits that extend the index and the base or register of an operand beyond the first eight registers. */
function extensionsOf(place: Place): [index: number, base: number] {
  if (typeof place === "number") return [bit(place, 4), bit(place, 3)];
  return [bit(place.index ?? 0, 3), typeof place.base === "number" ? bit(place.base, 3) : 0];
}

/** Collects the bytes of one function. */
export class Assembler {
  private readonly bytes: number[] = [];
  private readonly references: { label: Label; at: number; addend: number }[] = [];

  /** With vectors of 64 bytes, vector instructions get AVX-512's encoding. */
  constructor(readonly vectorBytes: number) {}

  raw(...bytes: number[]): void {
    for (const byte of bytes) this.bytes.push(byte & 0xff);
  }

  dword(value: number): void {
    this.raw(value, value >> 8, value >> 16, value >> 24);
  }

  mark(label: Label, alignment = 1): void {
    while (this.bytes.length % alignment !== 0) this.raw(0x90);
    label.position = this.bytes.length;
  }

  /** Jumps if the condition holds, or always. */
  jump(label: Label, condition?: number): void {
    this.raw(...(condition === undefined ? [0xe9] : [0x0f, 0x80 + condition]));
    this.refer(label, 0);
  }

  /** An instruction on general registers, of 64 bits unless `wide` is 0. `register` may be the opcode's extension. */
  general(opcode: readonly number[], register: number, place: Place, wide = 1): void {
    const [index, base] = extensionsOf(place);
    this.raw(0x40 | (wide << 3) | (bit(register, 3) << 2) | (index << 1) | base, ...opcode);
    this.operands(register, place, 1, 0);
  }

  move(target: Place, source: Place): void {
    if (typeof target !== "number") this.general([0x89], source as number, target);
    else if (target !== source) this.general([0x8b], target, source);
  }

  moveNumber(target: number, value: number): void {
    this.general([0xc7], 0, target);
    this.dword(value);
  }

  loadAddress(target: number, address: Address): void {
    this.general([0x8d], target, address);
  }

  /** One of the eight basic operations, by its number (add 0, and 4, sub 5, cmp 7), with a constant. */
  withNumber(operation: number, place: Place, value: number): void {
    this.general([isByte(value) ? 0x83 : 0x81], operation, place);
    if (isByte(value)) this.raw(value);
    else this.dword(value);
  }

  /** `register = first ∘ place` for most instructions. One without a `first` operand takes 0 there. */
  vector(
    [prefix, map, byte, wide = 0]: Opcode,
    register: number,
    first: number,
    place: Place,
    extras: Extras = {},
  ): void {
    const { width = this.vectorBytes, immediate, mask, touches = Infinity } = extras;
    const [index, base] = extensionsOf(place);
    const extensions = (~((bit(register, 3) << 2) | (index << 1) | base) & 7) << 5;
    const operand = (wide << 7) | ((~first & 15) << 3) | prefix;
    const length = width >> 5;
    const isLong = this.vectorBytes === 64 && !extras.short;
    if (isLong) {
      const masking = mask ? (mask === "clear" ? 0x81 : 1) : 0;
      const last = masking | (length << 5) | (bit(~first, 4) << 3);
      this.raw(0x62, extensions | (bit(~register, 4) << 4) | map, operand | 4, last, byte);
    } else this.raw(0xc4, extensions | map, operand | (length << 2), byte);
    this.operands(register, place, isLong ? touches : 1, immediate === undefined ? 0 : 1);
    if (immediate !== undefined) this.raw(immediate);
  }

  /** The code, with every label resolved. */
  finish(): Uint8Array {
    const code = Uint8Array.from(this.bytes);
    const words = new DataView(code.buffer);
    for (const { label, at, addend } of this.references) words.setInt32(at, label.position + addend - at - 4, true);
    return code;
  }

  private refer(label: Label, addend: number): void {
    this.references.push({ label, at: this.bytes.length, addend });
    this.dword(0);
  }

  /** A short displacement counts `unit` bytes. `following` bytes of the instruction come after these. */
  private operands(register: number, place: Place, unit: number, following: number): void {
    const field = (register & 7) << 3;
    if (typeof place === "number") {
      this.raw(0xc0 | field | (place & 7));
      return;
    }
    const { base, offset, index, scale = 1 } = place;
    if (typeof base !== "number") {
      this.raw(field | 5);
      this.refer(base, offset - following);
      return;
    }
    const isShort = offset % unit === 0 && isByte(offset / unit);
    const mode = offset === 0 && (base & 7) !== 5 ? 0 : isShort ? 0x40 : 0x80;
    if (index === undefined && (base & 7) !== RSP) this.raw(mode | field | (base & 7));
    else this.raw(mode | field | 4, (Math.log2(scale) << 6) | (((index ?? RSP) & 7) << 3) | (base & 7));
    if (mode === 0x40) this.raw(offset / unit);
    if (mode === 0x80) this.dword(offset);
  }
}
