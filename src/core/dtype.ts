import { checkChoice } from "./checks.js";

/** The typed array that holds each dtype: bool as bytes, 16-bit floats as their bits, complex interleaved. */
export interface ArrayOf {
  bool: Uint8Array;
  uint8: Uint8Array;
  int8: Int8Array;
  int16: Int16Array;
  int32: Int32Array;
  int64: BigInt64Array;
  float16: Uint16Array;
  bfloat16: Uint16Array;
  float32: Float32Array;
  float64: Float64Array;
  complex64: Float32Array;
  complex128: Float64Array;
}

/** The type of a tensor's elements. */
export type DType = keyof ArrayOf;
/** Any array that a tensor's elements are stored in. */
export type TypedArray = ArrayOf[DType];
/** A storage array whose elements are numbers: all but int64's. */
export type NumberArray = Exclude<TypedArray, BigInt64Array>;
/** The dtypes that vector kernels compute in. */
export type LaneType = "float32" | "float64";

/** The families of dtypes, in the order in which promotion prefers them. */
export const Kind = { bool: 0, integer: 1, float: 2, complex: 3 } as const;

interface Facts {
  /** Its number among the dtypes, from 0 to 11. */
  readonly code: number;
  readonly kind: number;
  readonly itemsize: number;
  /** Array entries per element: 2 for complex. */
  readonly width: 1 | 2;
  readonly Array: {
    new (length: number): TypedArray;
    new (buffer: ArrayBufferLike, byteOffset: number, length: number): TypedArray;
  };
}

/** What there is to know about each dtype. */
export const DTYPES: Readonly<Record<DType, Facts>> = {
  bool: { code: 0, kind: Kind.bool, itemsize: 1, width: 1, Array: Uint8Array },
  uint8: { code: 1, kind: Kind.integer, itemsize: 1, width: 1, Array: Uint8Array },
  int8: { code: 2, kind: Kind.integer, itemsize: 1, width: 1, Array: Int8Array },
  int16: { code: 3, kind: Kind.integer, itemsize: 2, width: 1, Array: Int16Array },
  int32: { code: 4, kind: Kind.integer, itemsize: 4, width: 1, Array: Int32Array },
  int64: { code: 5, kind: Kind.integer, itemsize: 8, width: 1, Array: BigInt64Array },
  float16: { code: 6, kind: Kind.float, itemsize: 2, width: 1, Array: Uint16Array },
  bfloat16: { code: 7, kind: Kind.float, itemsize: 2, width: 1, Array: Uint16Array },
  float32: { code: 8, kind: Kind.float, itemsize: 4, width: 1, Array: Float32Array },
  float64: { code: 9, kind: Kind.float, itemsize: 8, width: 1, Array: Float64Array },
  complex64: { code: 10, kind: Kind.complex, itemsize: 8, width: 2, Array: Float32Array },
  complex128: { code: 11, kind: Kind.complex, itemsize: 16, width: 2, Array: Float64Array },
};

const NAMES = Object.keys(DTYPES) as DType[];

/** Returns the value if it names a dtype. */
export const checkDtype = (op: string, value: unknown): DType => checkChoice(op, "dtype", value, NAMES);
/** Whether elements have a real and an imaginary part. */
export const isComplex = (dtype: DType): boolean => dtype === "complex64" || dtype === "complex128";
/** Whether the dtype is one of the two 16-bit floats. */
export const isHalf = (dtype: DType): dtype is "float16" | "bfloat16" => dtype === "float16" || dtype === "bfloat16";
/** Whether vector kernels compute in this dtype. */
export const isLaneType = (dtype: DType): dtype is LaneType => dtype === "float32" || dtype === "float64";
/** Whether the dtype is float or complex, and so can have a gradient. */
export const isInexact = (dtype: DType): boolean => isLaneType(dtype) || DTYPES[dtype].kind >= Kind.float;

/** The dtype of a complex dtype's parts; any other dtype as it is. */
export function realOf(dtype: DType): DType {
  if (dtype === "complex64") return "float32";
  return dtype === "complex128" ? "float64" : dtype;
}

/** The smallest complex dtype that holds a float dtype. */
export const complexOf = (dtype: DType): DType => (realOf(dtype) === "float64" ? "complex128" : "complex64");

/** The dtype with the most digits among those that are, like this one, real or complex. */
export const widestOf = (dtype: DType): "float64" | "complex128" => (isComplex(dtype) ? "complex128" : "float64");

const FRACTION_BITS: Partial<Record<DType, number>> = { float16: 10, bfloat16: 7, float32: 23 };

/** The gap between 1 and the next number of a float or complex dtype. */
export const epsilonOf = (dtype: DType): number => 2 ** -(FRACTION_BITS[realOf(dtype)] ?? 52);

/** The dtype of a result with operands of two dtypes, by PyTorch's rules. */
export function promote(a: DType, b: DType): DType {
  if (a === b) return a;
  const [first, second] = [DTYPES[a], DTYPES[b]];
  if (isComplex(a) || isComplex(b)) return complexOf(promote(realOf(a), realOf(b)));
  if (first.kind !== second.kind) return first.kind > second.kind ? a : b;
  if (first.itemsize !== second.itemsize) return first.itemsize > second.itemsize ? a : b;
  return first.kind === Kind.float ? "float32" : "int16";
}

let chosenDefault: DType = "float32";

/** The dtype that numbers take when nothing else decides. */
export const getDefaultDtype = (): DType => chosenDefault;

/** Sets the dtype of `tensor`, `zeros`, `randn` and the like. It starts as float32. */
export function setDefaultDtype(dtype: "float16" | "bfloat16" | "float32" | "float64"): void {
  chosenDefault = checkChoice("setDefaultDtype", "dtype", dtype, ["float16", "bfloat16", "float32", "float64"]);
}

/** The dtype itself if it is float or complex, else the default dtype. */
export const inexactOf = (dtype: DType): DType => (isInexact(dtype) ? dtype : chosenDefault);
