// What the quantized operators share. A quantized tensor stands for (x − zero point) × scale.
import type { DType } from "../../../core/dtype.js";
import type { Tensor } from "../../../index.js";
import * as pb from "../../../index.js";
import { cast } from "../../../primitives/map.js";
import { type NodeCall, widened } from "../operator.js";

/** A scale or zero point for the whole tensor or for each entry of an axis, lined up with `x`. */
export function linedUp(x: Tensor, setting: Tensor, axis: number): Tensor {
  if (setting.size === 1) return setting.reshape([]);
  return setting.ndim === 1 ? setting.reshape(x.shape.map((_, i) => (i === axis ? -1 : 1))) : setting;
}

/** The integers less their zero point. */
export const centered = (x: Tensor, zero: Tensor | undefined, dtype: DType, axis = 0): Tensor =>
  zero ? cast(x, dtype).sub(cast(linedUp(x, zero, axis), dtype)) : cast(x, dtype);

/** The float32 values that integers stand for. */
export const dequantized = (x: Tensor, scale: Tensor, zero?: Tensor, axis = 0): Tensor =>
  centered(x, zero, "float32", axis).mul(linedUp(x, widened(scale), axis));

/** Rounds what is in units of the scale, and saturates. */
export function rounded(node: NodeCall, units: Tensor, zero?: Tensor, dtype: DType = zero?.dtype ?? "uint8"): Tensor {
  if (!["uint8", "int8", "int16"].includes(dtype)) throw node.fail`it gives only uint8, int8 and int16`;
  const { min, max } = pb.iinfo(dtype);
  const whole = pb.round(widened(units));
  return cast(whole.add(zero ?? 0).clip(Number(min), Number(max)), dtype);
}

/** The integers that stand for floats. */
export const quantized = (node: NodeCall, x: Tensor, scale: Tensor, zero?: Tensor, dtype?: DType): Tensor =>
  rounded(node, x.div(widened(scale)), zero, dtype);

/** Bytes, their scale and their zero point, for a range that holds all of `x` and 0. */
export function dynamicallyQuantized(node: NodeCall, given: Tensor): [bytes: Tensor, scale: Tensor, zero: Tensor] {
  const x = cast(given, "float32");
  const [low, high] = [x.min().minimum(0), x.max().maximum(0)];
  const scale = pb.where(high.equal(low), 1, high.sub(low).div(255));
  const zero = quantized(node, low.neg(), scale);
  return [quantized(node, x, scale, zero), scale, zero];
}
