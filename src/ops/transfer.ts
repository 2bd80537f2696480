// Moving values between devices.
import { context } from "../context.js";
import { misuse } from "../core/errors.js";
import { sizeOf } from "../core/shape.js";
import { type Device, NO_ARRAY } from "../core/storage.js";
import { isContiguous } from "../core/view.js";
import { accelerator, checkDevice, fromArray } from "../dispatch/devices.js";
import type { Tensor, TensorLike } from "../dispatch/tensor.js";
import { untraced } from "../dispatch/tracing.js";
import { copy } from "../primitives/map.js";
import { asTensor } from "./operands.js";
import { dataOf, withValues } from "./values.js";

/** A copy of a CPU tensor's values on another device. */
export function transferred(op: string, x: Tensor, device: Device): Tensor {
  if (context.tracer && x.storage.array === NO_ARRAY) {
    throw misuse(op)`a tensor cannot change device inside a compiled function. Move it before the call.`;
  }
  return fromArray(
    untraced(() => dataOf(op, x)),
    x.dtype,
    x.shape,
    device,
  );
}

/** The tensor itself if it is on the device, else a new leaf there. From a GPU, use `read`. */
export function to(given: TensorLike, device: Device): Tensor {
  const x = asTensor("to", given);
  if (checkDevice("to", device ?? null) === x.device) return x;
  if (x.variable?.node || x.box) {
    throw misuse("to")`${x} has a history, which cannot cross devices. Use detach() first.`;
  }
  const moved = transferred("to", x, device);
  moved.invalid = x.invalid && transferred("to", x.invalid, device);
  moved.requiresGrad = x.requiresGrad;
  moved.name = x.name;
  return moved;
}

/** A copy on the CPU with the same values and mask, from any device. */
export async function read(given: Tensor): Promise<Tensor> {
  // Both copies are made before anything is awaited, so that later writes are not seen.
  const fetch = async (x: Tensor): Promise<Tensor> => {
    if (x.device === "cpu") return copy(x);
    const { storage, offset } = isContiguous(x) ? x : copy(x);
    return fromArray(await accelerator().read(storage, offset, sizeOf(x.shape)), x.dtype, x.shape);
  };
  const [values, invalid] = await Promise.all([given, given.invalid].map((x) => x && fetch(withValues("read", x))));
  return Object.assign(values as Tensor, { invalid });
}
