// Random tensors. Every draw advances one counter, which a seed resets.

import { strict } from "../core/calls.js";
import { checkInteger, checkOptions } from "../core/checks.js";
import {
  DTYPES,
  type DType,
  getDefaultDtype,
  isComplex,
  isHalf,
  isInexact,
  isLaneType,
  type LaneType,
  realOf,
} from "../core/dtype.js";
import { misuse } from "../core/errors.js";
import { floatRangeOf, isInteger } from "../core/limits.js";
import { checkShape, type Shape, sizeOf } from "../core/shape.js";
import type { Device } from "../core/storage.js";
import { fromArray } from "../dispatch/devices.js";
import type { CreationOptions, Made, Making, Tensor, TensorLike } from "../dispatch/tensor.js";
import { castValue } from "../formulas/complex.js";
import { type Expr, scalar } from "../formulas/expr.js";
import { defineFormula, perDtype } from "../formulas/formula.js";
import { cast, map, mapper } from "../primitives/map.js";
import { draw, drawNumbers, isPlainDraw, type Stream } from "../primitives/random.js";
import { complex, div, mul } from "./binary.js";
import { checkFit } from "./convert.js";
import { CREATION_KEYS, create } from "./creation.js";
import { type DrawOptions, generatorAmong, streamOf } from "./generator.js";
import { asTensor } from "./operands.js";
import { argsort } from "./sorting.js";
import { take } from "./take.js";
import { floor } from "./unary.js";

/** The options of the functions that make random tensors. */
export interface RandomOptions extends CreationOptions, DrawOptions {}

/** `create`, for a function that also takes a generator. */
function createRandom<Grad extends boolean>(
  op: string,
  options: Making<Grad, RandomOptions> | undefined,
  dtype: DType,
  make: (dtype: DType, device: Device, stream: Stream) => Tensor,
): Made<Grad> {
  if (typeof options === "number")
    throw misuse(op)`expected options, got ${options}. A shape is one array, as in [2, 3].`;
  if (options === undefined) return make(dtype, "cpu", streamOf(op, null)) as Made<Grad>;
  const { generator, ...others } = checkOptions(op, options, [...CREATION_KEYS, "generator"]);
  const stream = streamOf(op, generator);
  return create(op, others as Making<Grad>, { dtype }, (own, device) => make(own, device, stream));
}

/** Numbers from 0 up to 1, in float64 if the dtype is that precise, else in float32. */
export const uniform = (shape: Shape, dtype: DType, device: Device, stream?: Stream): Tensor =>
  draw(shape, realOf(dtype) === "float64" ? "float64" : "float32", device, stream);

/** Box and Muller's transform, with its two functions taken in a dtype of their own. */
const boxMuller = (precision: DType) =>
  mapper("randn", (u: Expr, v: Expr) => {
    const taken = (name: "log" | "cos", x: Expr): Expr => x.cast(precision).call(name).cast(x.dtype);
    return taken("log", u.rsub(1))
      .mul(-2)
      .sqrt()
      .mul(taken("cos", v.mul(2 * Math.PI)));
  });

/** Rounded from float64, float32 draws are the same to the last bit on every engine. A GPU has no float64. */
const NORMALS = { cpu: /* @__PURE__ */ boxMuller("float64"), webgpu: /* @__PURE__ */ boxMuller("float32") };

/** The same in plain JavaScript, rounded at the same steps. */
function fewNormals(shape: Shape, dtype: LaneType, stream: Stream): Tensor {
  const u = drawNumbers(sizeOf(shape), dtype, stream);
  const v = drawNumbers(u.length, dtype, stream);
  const round = dtype === "float32" ? Math.fround : Number;
  for (let i = 0; i < u.length; i++) {
    const radius = round(Math.sqrt(-2 * round(Math.log(1 - u[i]))));
    u[i] = radius * round(Math.cos(round(v[i] * round(2 * Math.PI))));
  }
  return fromArray(u, dtype, shape);
}

function floats<Grad extends boolean>(
  op: string,
  given: Shape | number,
  options: Making<Grad, RandomOptions> | undefined,
  part: (shape: Shape, dtype: DType, device: Device, stream: Stream) => Tensor,
): Made<Grad> {
  const shape = checkShape(op, given);
  return createRandom(op, options, getDefaultDtype(), (dtype, device, stream) => {
    if (!isInexact(dtype)) throw misuse(op)`it makes floats, not ${dtype}. Use randint() for integers.`;
    const first = part(shape, dtype, device, stream);
    return isComplex(dtype) ? complex(first, part(shape, dtype, device, stream)) : cast(first, dtype);
  });
}

/** Uniform numbers from 0 up to but not including 1. */
export function rand<Grad extends boolean = false>(
  shape: Shape | number,
  options?: Making<Grad, RandomOptions>,
): Made<Grad> {
  return floats("rand", shape, options, (own, dtype, device, stream) => {
    // On a grid that the dtype holds exactly, so that none rounds up to 1.
    const steps = dtype === "float16" ? 2048 : 256;
    return isHalf(dtype)
      ? div(floor(mul(uniform(own, dtype, device, stream), steps)), steps)
      : uniform(own, dtype, device, stream);
  });
}

/** Normal numbers with mean 0 and variance 1. */
export function randn<Grad extends boolean = false>(
  shape: Shape | number,
  options?: Making<Grad, RandomOptions>,
): Made<Grad> {
  return floats("randn", shape, options, (own, dtype, device, stream) => {
    if (isLaneType(dtype) && isPlainDraw(sizeOf(own), device)) return fewNormals(own, dtype, stream);
    const normal = NORMALS[device]([uniform(own, dtype, device, stream), uniform(own, dtype, device, stream)]);
    return isComplex(dtype) ? mul(normal, Math.SQRT1_2) : normal;
  });
}

/** From a draw to a whole number. The scalars are how many numbers there are, and the least. */
const wholes = (drawn: DType, sum: DType) =>
  perDtype((dtype) =>
    defineFormula("randint", [drawn], (x: Expr) => {
      const offset = drawn === "int32" ? x.call("mod", scalar(0, drawn)) : x.mul(scalar(0, drawn)).call("floor");
      return [castValue(offset.cast(sum).add(scalar(1, sum)), dtype)];
    }),
  );

const WHOLES = {
  remainder: /* @__PURE__ */ wholes("int32", "int32"),
  remainderInDoubles: /* @__PURE__ */ wholes("int32", "float64"),
  scaled: /* @__PURE__ */ wholes("float64", "float64"),
};

/** Uniform whole numbers from `low` up to but not including `high`; int32 by default. */
export function randint(low: number, high: number, shape: Shape | number, options?: RandomOptions): Tensor {
  if (shape === undefined) throw misuse("randint")`expected low, high and a shape, as in randint(0, 10, [3])`;
  const span = checkInteger("randint", "high", high, checkInteger("randint", "low", low) + 1) - low;
  const own = checkShape("randint", shape);
  return createRandom("randint", options, "int32", (dtype, device, stream) => {
    const bits = dtype === "bool" ? 1 : isInexact(dtype) ? 64 : 8 * DTYPES[dtype].itemsize;
    const least = dtype === "bool" || dtype === "uint8" ? 0 : -(2 ** (bits - 1));
    const isInfinite = isInexact(dtype) && Math.max(-low, high - 1) > floatRangeOf(dtype).max;
    if (low < least || high > least + 2 ** bits || isInfinite)
      throw misuse("randint")`${low} to ${high} does not fit in ${dtype}`;
    // Up to 2^16, a remainder of 32 bits favours no value by more than a part in 65,536. It also runs on a GPU.
    const isNarrow = span <= 2 ** 16 || (device !== "cpu" && span < 2 ** 31);
    const drawn = draw(own, isNarrow ? "int32" : "float64", device, stream);
    const formula = isNarrow
      ? bits > 32 && device === "cpu"
        ? WHOLES.remainderInDoubles
        : WHOLES.remainder
      : WHOLES.scaled;
    return map(formula(dtype), [drawn], [span, low])[0];
  });
}

/** The numbers from 0 to n − 1 in a random order; int32 by default. */
export function randperm(n: number, options?: RandomOptions): Tensor {
  const shape = checkShape("randperm", [checkInteger("randperm", "n", n, 0)]);
  return createRandom("randperm", options, "int32", (dtype, device, stream) => {
    if (isInteger(dtype)) checkFit("randperm", [Math.max(n - 1, 0)], dtype);
    return cast(argsort(draw(shape, "int32", device, stream)), dtype);
  });
}

/** A new tensor with the entries along axis 0 in a random order. */
export const shuffle = /* @__PURE__ */ strict("shuffle", (x: TensorLike, options?: DrawOptions): Tensor => {
  const source = asTensor("shuffle", x);
  const generator = generatorAmong("shuffle", options);
  if (source.ndim === 0) throw misuse("shuffle")`${source} has no axis to shuffle`;
  return take(source, randperm(source.shape[0], { device: source.device, generator }), 0);
});
