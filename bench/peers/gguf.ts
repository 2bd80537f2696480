// Writes a Llama with random weights in llama.cpp's file format, GGUF version 3.
import { randomFillSync } from "node:crypto";
import { writeFileSync } from "node:fs";
import { type Bits, SIZES } from "../llm/sizes.js";

const ALIGNMENT = 32;

const uint32 = (value: number): Buffer => Buffer.from(Uint32Array.of(value).buffer);
const uint64 = (value: number): Buffer => Buffer.from(BigUint64Array.of(BigInt(value)).buffer);
const float32 = (value: number): Buffer => Buffer.from(Float32Array.of(value).buffer);
const text = (value: string): Buffer => Buffer.concat([uint64(Buffer.byteLength(value)), Buffer.from(value)]);
const padded = (bytes: Buffer): Buffer => Buffer.concat([bytes], Math.ceil(bytes.length / ALIGNMENT) * ALIGNMENT);

/** A metadata value follows the code of its type. */
const VALUES = {
  whole: (value: number): Buffer[] => [uint32(4), uint32(value)],
  real: (value: number): Buffer[] => [uint32(6), float32(value)],
  text: (value: string): Buffer[] => [uint32(8), text(value)],
  list: (type: number, items: Buffer[]): Buffer[] => [uint32(9), uint32(type), uint64(items.length), ...items],
};

interface Entry {
  readonly name: string;
  /** The fastest axis first. */
  readonly sizes: readonly number[];
  readonly type: number;
  readonly data: Buffer;
}

/** ggml's BF16, Q8_0 and Q4_0. A quantized block is a float16 scale, given here as its bits, and 32 codes. */
const FORMATS = { 16: { type: 30, scale: 0 }, 8: { type: 8, scale: 0x0c00 }, 4: { type: 2, scale: 0x1c00 } };

function matrix(name: string, inputs: number, outputs: number, bits: Bits): Entry {
  const { type, scale } = FORMATS[bits];
  const blockWords = bits === 16 ? 32 : 1 + 2 * bits;
  const words = randomFillSync(new Uint16Array(((inputs * outputs) / 32) * blockWords));
  // Sizes of about 0.02 keep every activation finite and normal.
  if (bits === 16) for (let i = 0; i < words.length; i++) words[i] = (words[i] & 0x807f) | 0x3c80;
  else for (let i = 0; i < words.length; i += blockWords) words[i] = scale;
  return { name, sizes: [inputs, outputs], type, data: Buffer.from(words.buffer) };
}

function entriesOf(bits: Bits): Entry[] {
  const { layers, width, heads, keyHeads, hidden, vocabulary } = SIZES;
  const keyWidth = (width / heads) * keyHeads;
  const ones = Buffer.from(new Float32Array(width).fill(1).buffer);
  const norm = (name: string): Entry => ({ name, sizes: [width], type: 0, data: ones });
  const block = (_: unknown, i: number): Entry[] => [
    norm(`blk.${i}.attn_norm`),
    matrix(`blk.${i}.attn_q`, width, width, bits),
    matrix(`blk.${i}.attn_k`, width, keyWidth, bits),
    matrix(`blk.${i}.attn_v`, width, keyWidth, bits),
    matrix(`blk.${i}.attn_output`, width, width, bits),
    norm(`blk.${i}.ffn_norm`),
    matrix(`blk.${i}.ffn_gate`, width, hidden, bits),
    matrix(`blk.${i}.ffn_up`, width, hidden, bits),
    matrix(`blk.${i}.ffn_down`, hidden, width, bits),
  ];
  return [
    matrix("token_embd", width, vocabulary, bits),
    norm("output_norm"),
    ...Array.from({ length: layers }, block).flat(),
  ];
}

function metadata(): Record<string, Buffer[]> {
  const byte = (i: number): string => `<0x${i.toString(16).toUpperCase().padStart(2, "0")}>`;
  const token = (_: unknown, i: number): Buffer =>
    text(["<unk>", "<s>", "</s>"][i] ?? (i < 259 ? byte(i - 3) : `t${i}`));
  return {
    "general.architecture": VALUES.text("llama"),
    "llama.context_length": VALUES.whole(SIZES.slots),
    "llama.embedding_length": VALUES.whole(SIZES.width),
    "llama.block_count": VALUES.whole(SIZES.layers),
    "llama.feed_forward_length": VALUES.whole(SIZES.hidden),
    "llama.attention.head_count": VALUES.whole(SIZES.heads),
    "llama.attention.head_count_kv": VALUES.whole(SIZES.keyHeads),
    "llama.attention.layer_norm_rms_epsilon": VALUES.real(1e-5),
    "tokenizer.ggml.model": VALUES.text("llama"),
    "tokenizer.ggml.tokens": VALUES.list(8, Array.from({ length: SIZES.vocabulary }, token)),
  };
}

/** Writes the model to a file. Its output layer is its embedding. */
export function writeRandomLlama(path: string, bits: Bits): void {
  const [entries, pairs] = [entriesOf(bits), Object.entries(metadata())];
  const header = [Buffer.from("GGUF"), uint32(3), uint64(entries.length), uint64(pairs.length)];
  for (const [key, value] of pairs) header.push(text(key), Buffer.concat(value));
  const contents = entries.map(({ data }) => padded(data));
  let offset = 0;
  for (const [i, { name, sizes, type }] of entries.entries()) {
    header.push(text(`${name}.weight`), uint32(sizes.length), ...sizes.map(uint64), uint32(type), uint64(offset));
    offset += contents[i].length;
  }
  writeFileSync(path, Buffer.concat([padded(Buffer.concat(header)), ...contents]));
}
