// Protobuf messages, read field by field. Nothing is copied until it is asked for.
import { BinaryReader, BinaryWriter, WireType } from "@bufbuild/protobuf/wire";
import { joined } from "../../io/reading.js";

interface Field {
  readonly number: number;
  readonly wireType: WireType;
  /** Where its tag, its value and the next field begin. */
  readonly start: number;
  readonly valueStart: number;
  readonly end: number;
}

/** How many more fields the messages of a file may have. Each costs far more memory than its two bytes. */
export interface Allowance {
  fields: number;
}

/** The fields of a message. Malformed bytes throw a plain `Error`. */
export class Message {
  private readonly fields: Field[] = [];

  constructor(
    private readonly encoded: Uint8Array,
    private readonly allowance: Allowance,
  ) {
    const reader = new BinaryReader(encoded);
    while (reader.pos < reader.len) {
      if (--allowance.fields < 0) throw new Error("it has too many fields");
      const start = reader.pos;
      const [number, wireType] = reader.tag();
      const valueStart = reader.pos;
      reader.skip(wireType, number);
      this.fields.push({ number, wireType, start, valueStart, end: reader.pos });
    }
  }

  /** Each occurrence of a field of bytes, of text or of messages. */
  byteStrings(number: number): Uint8Array[] {
    return this.occurrences(number, [WireType.LengthDelimited]).map((field) => this.readerOf(field).bytes());
  }

  texts(number: number): string[] {
    return this.occurrences(number, [WireType.LengthDelimited]).map((field) => this.readerOf(field).string());
  }

  text(number: number): string {
    return this.texts(number).at(-1) ?? "";
  }

  messages(number: number): Message[] {
    return this.byteStrings(number).map((bytes) => new Message(bytes, this.allowance));
  }

  message(number: number): Message | undefined {
    return this.messages(number).at(-1);
  }

  integers(number: number): bigint[] {
    const values: bigint[] = [];
    for (const bytes of this.packed(number, WireType.Varint)) {
      const reader = new BinaryReader(bytes);
      while (reader.pos < reader.len) values.push(BigInt(reader.int64()));
    }
    return values;
  }

  integer(number: number): number {
    return Number(this.integers(number).at(-1) ?? 0);
  }

  /** The bytes of repeated numbers that take 4 or 8 each, in memory of their own. */
  fixedWidth(number: number, width: 4 | 8): Uint8Array {
    return joined(this.packed(number, width === 4 ? WireType.Bit32 : WireType.Bit64));
  }

  /** A list of keys and values. */
  entries(number: number): Map<string, string> {
    return new Map(this.messages(number).map((entry) => [entry.text(1), entry.text(2)]));
  }

  /** A copy of the encoded message, less some fields. */
  without(...numbers: number[]): Uint8Array {
    const kept = this.fields.filter(({ number }) => !numbers.includes(number));
    return joined(kept.map(({ start, end }) => this.encoded.subarray(start, end)));
  }

  private occurrences(number: number, wireTypes: readonly WireType[]): Field[] {
    const found = this.fields.filter((field) => field.number === number);
    if (found.some(({ wireType }) => !wireTypes.includes(wireType))) throw new Error("a field has the wrong type");
    return found;
  }

  private readerOf({ valueStart, end }: Field): BinaryReader {
    return new BinaryReader(this.encoded.subarray(valueStart, end));
  }

  /** Repeated numbers come one in each field, or many packed into one. */
  private packed(number: number, wireType: WireType): Uint8Array[] {
    return this.occurrences(number, [wireType, WireType.LengthDelimited]).map((field) =>
      field.wireType === wireType ? this.encoded.subarray(field.valueStart, field.end) : this.readerOf(field).bytes(),
    );
  }
}

/** Encoded bytes, in pieces so that no weight is copied. */
export type Pieces = readonly Uint8Array[];

/** How many bytes there are. */
export const lengthOf = (pieces: Pieces): number => pieces.reduce((sum, piece) => sum + piece.length, 0);

/** A field that holds bytes or a message. */
export const nestedField = (number: number, pieces: Pieces): Pieces => [
  new BinaryWriter().tag(number, WireType.LengthDelimited).uint64(lengthOf(pieces)).finish(),
  ...pieces,
];

/** A field that holds text. */
export const textField = (number: number, text: string): Pieces =>
  nestedField(number, [new TextEncoder().encode(text)]);

/** A field that holds a whole number. */
export const integerField = (number: number, value: number): Pieces => [
  new BinaryWriter().tag(number, WireType.Varint).int64(value).finish(),
];
