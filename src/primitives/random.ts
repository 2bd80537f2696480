// Random numbers are a function of a key and a position, so a seed gives the same ones on every engine and device.
import type { DType } from "../core/dtype.js";
import type { Shape } from "../core/shape.js";
import type { Device } from "../core/storage.js";
import { apply } from "../dispatch/apply.js";
import { liveNumbers } from "../dispatch/devices.js";
import type { Primitive } from "../dispatch/primitive.js";
import type { Tensor } from "../dispatch/tensor.js";
import { onHost } from "../engines/launch.js";
import { randomPlainly, threefry } from "../kernels/plain/random.js";
import { copy } from "./map.js";

/** The seed's two words, then those of the number of draws so far. */
export const generator = Int32Array.of(Math.random() * 2 ** 32, Math.random() * 2 ** 32, 0, 0);

/** While set, gives the key of each draw in place of `next`, as `checkpoint` needs. */
export const keySource: { intercept: ((next: () => Tensor) => Tensor) | null } = { intercept: null };

function nextKey(): number[] {
  const key = new Int32Array(2);
  threefry(generator[0], generator[1], generator[2], generator[3], key);
  generator[2]++;
  if (generator[2] === 0) generator[3]++;
  return [...key];
}

/** Random bits as int32, or float32 or float64 from 0 up to 1. Its input is the key. */
const randomPrimitive: Primitive<{ readonly shape: Shape; readonly dtype: DType }> = {
  name: "random",
  infer: (_, spec) => [spec],
  kernel: ([key], [y]) => onHost([key], [y], () => randomPlainly(key, y)),
};

/** The next draw. */
export function draw(shape: Shape, dtype: "int32" | "float32" | "float64", device: Device): Tensor {
  const next = (): Tensor => liveNumbers("int32", device, 2, nextKey);
  // A key that is kept must be a copy, as the next run of a compiled function overwrites the live one.
  return apply(randomPrimitive, [keySource.intercept?.(() => copy(next())) ?? next()], { shape, dtype })[0];
}
