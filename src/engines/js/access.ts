// Reads and writes one element at any byte, as the interpreter's loads and stores do.
import { HALF } from "../../core/half.js";
import type { Stored } from "../../language/ir.js";

interface Access {
  /** For int64, the low 32 bits. */
  read(memory: DataView, at: number): number;
  write(memory: DataView, at: number, value: number): void;
}

const half = (dtype: keyof typeof HALF): Access => ({
  read: (memory, at) => HALF[dtype].decode(memory.getUint16(at, true)),
  write: (memory, at, value) => memory.setUint16(at, HALF[dtype].encode(value), true),
});

/** How each stored type is read as a number, and written from one. */
export const ACCESS: Readonly<Record<Stored, Access>> = {
  uint8: { read: (m, at) => m.getUint8(at), write: (m, at, x) => m.setUint8(at, x) },
  int8: { read: (m, at) => m.getInt8(at), write: (m, at, x) => m.setInt8(at, x) },
  uint16: { read: (m, at) => m.getUint16(at, true), write: (m, at, x) => m.setUint16(at, x, true) },
  int16: { read: (m, at) => m.getInt16(at, true), write: (m, at, x) => m.setInt16(at, x, true) },
  uint32: { read: (m, at) => m.getUint32(at, true), write: (m, at, x) => m.setUint32(at, x, true) },
  int32: { read: (m, at) => m.getInt32(at, true), write: (m, at, x) => m.setInt32(at, x, true) },
  int64: { read: (m, at) => m.getInt32(at, true), write: (m, at, x) => m.setBigInt64(at, BigInt(x), true) },
  float16: /* @__PURE__ */ half("float16"),
  bfloat16: /* @__PURE__ */ half("bfloat16"),
  float32: { read: (m, at) => m.getFloat32(at, true), write: (m, at, x) => m.setFloat32(at, x, true) },
  float64: { read: (m, at) => m.getFloat64(at, true), write: (m, at, x) => m.setFloat64(at, x, true) },
};

/** A stored integer, whole. */
export const readWhole = (stored: Stored, memory: DataView, at: number): bigint =>
  stored === "int64" ? memory.getBigInt64(at, true) : BigInt(ACCESS[stored].read(memory, at));

/** Stores the low bits of an integer. */
export function writeWhole(stored: Stored, memory: DataView, at: number, value: bigint): void {
  if (stored === "int64") memory.setBigInt64(at, value, true);
  else ACCESS[stored].write(memory, at, Number(BigInt.asIntN(32, value)));
}
