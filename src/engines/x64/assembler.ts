// As much of the x86-64 encoding as kernels need. Registers of both banks are plain numbers.
import type { Assembly, Comparison, Label, Place } from "../native/assembly.js";
import { BARE, GENERAL, type GeneralMnemonic, type Mnemonic, VECTOR, WITH_NUMBER } from "./mnemonics.js";

/** The general registers that have a job of their own. */
export const [RAX, RCX, RDX, RBX, RSP, RSI, RDI] = [0, 1, 2, 3, 4, 6, 7];

/** What a vector instruction may have beyond its three operands. */
export interface Extras {
  /** In bytes, where it is not a whole vector. */
  readonly width?: number;
  readonly immediate?: number;
  /** AVX-512: lanes that are not set in k1 are left alone, or cleared. */
  readonly mask?: "keep" | "clear";
  /** AVX-512: the size of the memory operand, which lets a multiple of it be a one-byte displacement. */
  readonly touches?: number;
}

/** The condition codes of signed comparisons. */
const CONDITIONS = { equal: 4, notEqual: 5, less: 12, greaterEqual: 13, lessEqual: 14, greater: 15 } as const;

const isByte = (value: number): boolean => Number.isInteger(value) && value >= -128 && value < 128;
const bit = (value: number, place: number): number => (value >> place) & 1;

/** The bits that extend the index and the base or register of an operand beyond the first eight registers. */
function extensionsOf(place: Place): [index: number, base: number] {
  if (typeof place === "number") return [bit(place, 4), bit(place, 3)];
  return [bit(place.index ?? 0, 3), typeof place.base === "number" ? bit(place.base, 3) : 0];
}

/** An entry of the tables of mnemonics, taken apart. */
interface Encoding {
  readonly bytes: readonly number[];
  readonly digit?: number;
  readonly words: readonly string[];
  /** For a vector instruction, the numbers of its prefix and of its opcode map. */
  readonly prefix: number;
  readonly map: number;
}

const encodings = new Map<string, Encoding>();

function parse(text: string): Encoding {
  const known = encodings.get(text);
  if (known) return known;
  const words = text.split(" ");
  const leading = words.filter((word) => word !== "VEX").slice(0, 2);
  const encoding = {
    bytes: words.filter((word) => /^[\dA-F]{2}$/.test(word)).map((word) => Number.parseInt(word, 16)),
    digit: text.includes("/") ? Number(text.at(-1)) : undefined,
    words,
    prefix: 1 + ["66", "F3", "F2"].indexOf(leading[0]),
    map: 1 + ["0F", "0F38", "0F3A"].findIndex((map) => leading.includes(map)),
  };
  encodings.set(text, encoding);
  return encoding;
}

/** Collects the bytes of one function. */
export class Assembler implements Assembly {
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

  jump(label: Label, comparison?: Comparison): void {
    this.raw(...(comparison ? [0x0f, 0x80 + CONDITIONS[comparison]] : [0xe9]));
    this.refer(label, 0);
  }

  bare(mnemonic: keyof typeof BARE): void {
    this.raw(...BARE[mnemonic]);
  }

  /** An instruction on general registers, of 64 bits unless `wide` is 0. One with a single operand ignores `register`. */
  general(mnemonic: GeneralMnemonic, register: number, place: Place, wide = 1): void {
    const { bytes, prefix, digit = register } = parse(GENERAL[mnemonic]);
    const prefixes = Math.sign(prefix);
    this.raw(...bytes.slice(0, prefixes));
    this.extended(bytes.slice(prefixes), digit, place, wide);
  }

  move(target: Place, source: Place): void {
    if (typeof target !== "number") this.general("mov store", source as number, target);
    else if (target !== source) this.general("mov", target, source);
  }

  moveVector(target: Place, source: Place): void {
    const extras = { touches: this.vectorBytes };
    if (typeof target !== "number") this.vector("vmovups store", source as number, 0, target, extras);
    else if (target !== source) this.vector("vmovups", target, 0, source, extras);
  }

  moveNumber(target: number, value: number): void {
    this.general("mov number", 0, target);
    this.dword(value);
  }

  /** An instruction whose second operand is a number. */
  withNumber(mnemonic: keyof typeof WITH_NUMBER, place: Place, value: number): void {
    this.extended([isByte(value) ? 0x83 : 0x81], WITH_NUMBER[mnemonic], place, 1);
    if (isByte(value)) this.raw(value);
    else this.dword(value);
  }

  /**
   * `register = first ∘ place` for most instructions. One without a `first` operand takes 0 there. Stores and
   * narrowing conversions go the other way, from `register` to `place`.
   */
  vector(mnemonic: Mnemonic, register: number, first: number, place: Place, extras: Extras = {}): void {
    const { bytes, digit, words, prefix, map } = parse(VECTOR[mnemonic]);
    const isEvex = this.vectorBytes === 64 && words[0] !== "VEX";
    const { width = words[0] === "VEX" ? 16 : this.vectorBytes, immediate, mask, touches = Infinity } = extras;
    // Where a digit takes the register's field, the register takes that of the first operand.
    const [field, second] = digit === undefined ? [register, first] : [digit, register];
    const [index, base] = extensionsOf(place);
    const extensions = (~((bit(field, 3) << 2) | (index << 1) | base) & 7) << 5;
    const wide = Number(words.includes("W1") || (isEvex && words.includes("EW1")));
    const operand = (wide << 7) | ((~second & 15) << 3) | prefix;
    const length = width >> 5;
    if (isEvex) {
      const masking = mask ? (mask === "clear" ? 0x81 : 1) : 0;
      const last = masking | (length << 5) | (bit(~second, 4) << 3);
      this.raw(0x62, extensions | (bit(~field, 4) << 4) | map, operand | 4, last);
    } else this.raw(0xc4, extensions | map, operand | (length << 2));
    this.raw(bytes[bytes.length - 1]);
    this.operands(field, place, isEvex ? touches : 1, immediate === undefined ? 0 : 1);
    if (immediate !== undefined) this.raw(immediate);
  }

  finish(): Uint8Array {
    const code = Uint8Array.from(this.bytes);
    const words = new DataView(code.buffer);
    for (const { label, at, addend } of this.references) words.setInt32(at, label.position + addend - at - 4, true);
    return code;
  }

  private extended(opcode: readonly number[], register: number, place: Place, wide: number): void {
    const [index, base] = extensionsOf(place);
    this.raw(0x40 | (wide << 3) | (bit(register, 3) << 2) | (index << 1) | base, ...opcode);
    this.operands(register, place, 1, 0);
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
