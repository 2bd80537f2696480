// Tensors of any dtype for tests against references in plain JavaScript.
import * as pb from "pullback";
import { expect } from "vitest";
import type { Dice } from "./tensors.js";

export const REAL_DTYPES = "bool uint8 int8 int16 int32 int64 float16 bfloat16 float32 float64".split(
  " ",
) as pb.DType[];
export const ALL_DTYPES: pb.DType[] = [...REAL_DTYPES, "complex64", "complex128"];

const AWKWARD = [Number.NaN, -Number.NaN, Infinity, -Infinity, 0, -0, 0, -0, 5e-324, 1, 1 + 2 ** -40, 1 + 2 ** -21];

/** Values from all over a dtype's range, with many ties. Floats include NaN, infinities and both zeros. */
export function awkward(dice: Dice, dtype: pb.DType, shape: readonly number[]): pb.Tensor {
  const length = shape.reduce((a, b) => a * b, 1);
  if (dtype.startsWith("complex")) return pb.complex(awkward(dice, "float32", shape), 1).astype(dtype);
  if (dtype.includes("float")) {
    const values = Float64Array.from({ length }, () => (dice.chance(0.2) ? dice.pick(AWKWARD) : 8 * dice.next() - 4));
    return pb.array(values, { shape }).astype(dtype);
  }
  const word = () =>
    BigInt(dice.chance(0.5) ? dice.pick([-1, 0, 0, 1, 2 ** 31, 2 ** 31 - 1]) : dice.int(0, 2 ** 32 - 1));
  return pb
    .array(
      BigInt64Array.from({ length }, () => (word() << 32n) ^ word()),
      { shape },
    )
    .astype(dtype);
}

/** The elements in row-major order, exactly: bigints for int64, and numbers for the other real dtypes. */
export const exactly = (x: pb.Tensor): any[] => [
  ...x.getData({ dtype: x.dtype === "int64" ? "int64" : x.dtype.startsWith("complex") ? "complex128" : "float64" }),
];

/** The lines along an axis. */
export function linesOf(x: pb.Tensor, axis: number): any[][] {
  const [all, length] = [exactly(x.moveaxis(axis, -1)), x.shape.at(axis)!];
  return Array.from({ length: all.length / length }, (_, i) => all.slice(i * length, (i + 1) * length));
}

/** Like `toEqual` on flat arrays, and far quicker. */
export function expectSame(actual: readonly unknown[], expected: readonly unknown[], label: string): void {
  const wrong = expected.findIndex((value, i) => !Object.is(value, actual[i]));
  expect([actual.length, actual[wrong]], `${label}, at ${wrong}`).toEqual([expected.length, expected[wrong]]);
}
