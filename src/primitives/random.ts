// Random numbers are a function of a key and a position, so a seed gives the same ones on every engine and device.

import { context } from "../context.js";
import type { DType, NumberArray } from "../core/dtype.js";
import { type Shape, sizeOf } from "../core/shape.js";
import { allocateArray, type Device } from "../core/storage.js";
import { apply } from "../dispatch/apply.js";
import { fromArray } from "../dispatch/devices.js";
import type { Primitive } from "../dispatch/primitive.js";
import type { Tensor } from "../dispatch/tensor.js";
import { fillRandomly, threefry } from "../kernels/plain/random.js";
import { randomKernel } from "../kernels/random.js";
import { kernelPrimitive } from "./define.js";
import { liveNumbers } from "./effects.js";

/** The seed's two words, then those of the number of draws so far. */
export type Stream = Int32Array;

/** A stream with a random seed. */
export const unseededStream = (): Stream => Int32Array.of(Math.random() * 2 ** 32, Math.random() * 2 ** 32, 0, 0);

/** The stream of every draw that is given no other. */
export const defaultStream: Stream = unseededStream();

const key = /* @__PURE__ */ new Int32Array(2);

function nextKey(stream: Stream): number[] {
  threefry(stream[0], stream[1], stream[2], stream[3], key);
  stream[2]++;
  if (stream[2] === 0) stream[3]++;
  return [key[0], key[1]];
}

/** Random bits as int32, or float32 or float64 from 0 up to 1. Its input is the key. */
const randomPrimitive: Primitive<{ readonly shape: Shape; readonly dtype: DType }> = /* @__PURE__ */ kernelPrimitive(
  "random",
  {
    infer: (_, spec) => [spec],
    kernel: ([key], [y]) => randomKernel(key, y),
    isRandom: () => true,
    isConstant: true,
    batch: (inputs, params, _, size) => apply(randomPrimitive, inputs, { ...params, shape: [size, ...params.shape] }),
  },
);

/** The dtypes that are drawn. */
export type Drawn = "int32" | "float32" | "float64";

/** The two int32 words that decide the next draw. */
export const nextDrawKey = (device: Device, stream = defaultStream): Tensor =>
  liveNumbers("int32", device, 2, nextKey, stream);

/** The draw for a key. */
export const drawWith = (key: Tensor, shape: Shape, dtype: Drawn): Tensor =>
  apply(randomPrimitive, [key], { shape, dtype })[0];

/** For no more numbers than this, applying primitives takes longer than drawing them. */
const FEW = 32;

/** Whether a draw is better made by `drawNumbers`: it is small, and no transform or trace has to see it. */
export const isPlainDraw = (size: number, device: Device): boolean =>
  size <= FEW && device === "cpu" && context.tracer === null && context.level === null && context.observer === null;

/** The numbers of the next draw, with no tensor around them. */
export function drawNumbers(size: number, dtype: Drawn, stream: Stream): NumberArray {
  const numbers = allocateArray(dtype, size) as NumberArray;
  const words = nextKey(stream);
  fillRandomly(words[0], words[1], numbers);
  return numbers;
}

/** The next draw. */
export const draw = (shape: Shape, dtype: Drawn, device: Device, stream = defaultStream): Tensor =>
  isPlainDraw(sizeOf(shape), device)
    ? fromArray(drawNumbers(sizeOf(shape), dtype, stream), dtype, shape)
    : drawWith(nextDrawKey(device, stream), shape, dtype);
