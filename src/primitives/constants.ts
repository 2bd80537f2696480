// Constant tensors that take the memory of one element.
import type { Spec } from "../core/shape.js";
import type { Device } from "../core/storage.js";
import type { Derivatives } from "../dispatch/primitive.js";
import type { Tensor } from "../dispatch/tensor.js";
import { broadcast } from "./layout.js";
import { fill } from "./map.js";

/** One value, broadcast. */
export const broadcastConstant = ({ shape, dtype }: Spec, value: number, device: Device): Tensor =>
  broadcast(fill({ shape: [], dtype }, value, device), shape);

/** Zeros that take no memory. */
export const zerosFor = (spec: Spec, device: Device): Tensor => broadcastConstant(spec, 0, device);

/** Zeros for a missing cotangent, on the device of one that is there. */
export const zerosBeside = (spec: Spec, others: Derivatives): Tensor =>
  zerosFor(spec, (others.find(Boolean) as Tensor).device);
