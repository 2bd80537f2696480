import { setGradient } from "../../autodiff/gradients.js";
import type { DType } from "../../core/dtype.js";
import { misuse } from "../../core/errors.js";
import type { Shape } from "../../core/shape.js";
import type { Device } from "../../core/storage.js";
import { Variable } from "../../dispatch/graph.js";
import { unrecorded } from "../../dispatch/modes.js";
import type { Leaf, Tensor, TensorLike } from "../../dispatch/tensor.js";
import { mul, sub } from "../../ops/binary.js";
import { tensor } from "../../ops/creation.js";
import { rand } from "../../ops/random.js";
import { transferred } from "../../ops/transfer.js";
import { cast, copy } from "../../primitives/map.js";

const parameters = new WeakSet<Tensor>();

/** Whether a tensor came from `parameter`. It stays one while `requiresGrad` is false. */
export const isParameter = (x: Tensor): x is Leaf => parameters.has(x);

/**
 * A copy of a tensor that requires a gradient, and that a module finds and trains when a field holds it.
 * @example class Scale extends nn.Module { factor = nn.parameter(pb.ones([8])); }
 */
export function parameter(values: TensorLike): Leaf {
  const x = tensor(values, { requiresGrad: true });
  (x.variable as Variable).isParameter = true;
  x.name = (values as Partial<Tensor>).name ?? null;
  parameters.add(x);
  return x;
}

/** A parameter drawn uniformly from −bound to bound. */
export const uniformParameter = (shape: Shape, bound: number): Leaf => parameter(mul(sub(rand(shape), 0.5), 2 * bound));

/** Gives a tensor another dtype or device while it stays the same object, so that optimizers still know it. */
export function rehome(op: string, x: Tensor, dtype: DType, device: Device): void {
  if (x.dtype === dtype && x.device === device) return;
  if (x.variable?.node) throw misuse(op)`the buffer ${x} has a history. Store its detach() instead.`;
  const move = (y: Tensor, own: DType): Tensor =>
    unrecorded(() => (y.device === device ? copy(y, own) : transferred(op, cast(y, own), device)));
  const { storage, steps, offset } = move(x, dtype);
  const old = x.variable;
  const gradient = old?.wasReached && old.gradient ? move(old.gradient, dtype) : null;
  Object.assign(x, { storage, steps, offset, ownDtype: dtype, invalid: x.invalid && move(x.invalid, "bool") });
  if (!old) return;
  x.variable = Object.assign(new Variable(x), { name: old.name, isParameter: old.isParameter });
  setGradient(x.variable, gradient);
}
