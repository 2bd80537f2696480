// The 8-bit floats of checkpoints. None is a dtype, so they are read as float32, which holds each exactly.

/** The value of a byte with a sign, an exponent and `fractionBits` bits of fraction. */
function finite(byte: number, fractionBits: number, bias: number): number {
  const [field, fraction] = [(byte & 0x7f) >> fractionBits, (byte % 2 ** fractionBits) / 2 ** fractionBits];
  return (byte & 0x80 ? -1 : 1) * (field ? 1 + fraction : fraction) * 2 ** (Math.max(field, 1) - bias);
}

/** The value of each byte, by PyTorch's name for the format. "fn" has no infinity, and "uz" has NaN for minus zero. */
export const FLOAT8 = {
  float8_e4m3fn: (byte: number): number => ((byte & 0x7f) === 0x7f ? Number.NaN : finite(byte, 3, 7)),
  float8_e4m3fnuz: (byte: number): number => (byte === 0x80 ? Number.NaN : finite(byte, 3, 8)),
  float8_e5m2: (byte: number): number =>
    finite(byte, 2, 15) * ((byte & 0x7c) < 0x7c ? 1 : byte & 3 ? Number.NaN : Infinity),
  float8_e5m2fnuz: (byte: number): number => (byte === 0x80 ? Number.NaN : finite(byte, 2, 16)),
  float8_e8m0fnu: (byte: number): number => (byte === 0xff ? Number.NaN : 2 ** (byte - 127)),
};

/** The name of one of them. */
export type Float8 = keyof typeof FLOAT8;

/** Fills `values` with what the bytes stand for. */
export function decodeFloat8(type: Float8, bytes: Uint8Array, values: Float32Array): Float32Array {
  const table = Float32Array.from({ length: 256 }, (_, byte) => FLOAT8[type](byte));
  for (let i = 0; i < bytes.length; i++) values[i] = table[bytes[i]];
  return values;
}
