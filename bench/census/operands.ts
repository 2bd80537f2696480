// The tensors that the census feeds to ops: every dtype, in several layouts, at any size.
import * as pb from "pullback";

/** Every dtype, the commonest first. */
export const DTYPES: readonly pb.DType[] = [
  "float32",
  "float64",
  "int32",
  "int64",
  "bool",
  "uint8",
  "int8",
  "int16",
  "float16",
  "bfloat16",
  "complex64",
  "complex128",
];

/** Values that nearly every op takes: fractions of 1, small positive integers, or coin flips. */
function values(shape: pb.Shape, dtype: pb.DType): pb.Tensor {
  if (dtype.includes("int") || dtype === "bool")
    return pb.randint(dtype === "bool" ? 0 : 1, dtype === "bool" ? 2 : 100, shape, { dtype });
  return pb.rand(shape, { dtype }).mul(0.8).add(0.1);
}

/** A way to lay out about `size` elements. */
export interface Layout {
  readonly name: string;
  readonly make: (size: number, dtype: pb.DType) => pb.Tensor;
  /** Set if the layout is only for ops that take an axis. */
  readonly axis?: number;
  /** Set if it is only for ops that refuse a vector. */
  readonly isSpecial?: boolean;
}

const square = (size: number, dtype: pb.DType): pb.Tensor => values(Array(2).fill(Math.round(Math.sqrt(size))), dtype);

function positiveDefinite(size: number, dtype: pb.DType): pb.Tensor {
  const factors = values([Math.ceil(size / 16), 4, 4], "float32");
  return factors.matmul(factors.swapaxes(1, 2)).add(pb.eye(4).mul(4)).astype(dtype);
}

/** The first is the plain vector. */
export const LAYOUTS: readonly Layout[] = [
  { name: "vector", make: (size, dtype) => values([size], dtype) },
  { name: "strided", make: (size, dtype) => values([2 * size], dtype).get("::2") },
  { name: "transposed", make: (size, dtype) => square(size, dtype).T },
  { name: "rows", make: square, axis: -1 },
  { name: "columns", make: square, axis: 0 },
  { name: "short rows", make: (size, dtype) => values([size / 4, 4], dtype), axis: -1 },
  { name: "short columns", make: (size, dtype) => values([4, size / 4], dtype), axis: 0 },
  { name: "small matrices", make: positiveDefinite, isSpecial: true },
  { name: "images", make: (size, dtype) => values([Math.ceil(size / 1024), 4, 16, 16], dtype), isSpecial: true },
];

/** The main operand of a case, with what the other arguments are made from. */
export interface Subject {
  readonly x: pb.Tensor;
  /** Another tensor like it. */
  readonly y: pb.Tensor;
  readonly axis: number;
}

const subjects = new Map<string, Subject>();

/** The operands for a case. They are made once, so ops must not change them. */
export function subjectFor({ name, make, axis = -1 }: Layout, dtype: pb.DType, size: number): Subject {
  const key = `${name} ${dtype} ${size}`;
  const subject = subjects.get(key) ?? { x: make(size, dtype), y: make(size, dtype), axis };
  subjects.set(key, subject);
  return subject;
}

/** Lets go of all operands. */
export const forgetSubjects = (): void => subjects.clear();
