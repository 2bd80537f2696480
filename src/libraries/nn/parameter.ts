// The tensors that modules hold: parameters, which are trained, and buffers, which are not.

import { setGradient } from "../../autodiff/gradients.js";
import { context } from "../../context.js";
import { strict } from "../../core/calls.js";
import { callSynchronously, checkFlag, checkOptions } from "../../core/checks.js";
import { checkDtype, type DType, getDefaultDtype, isInexact } from "../../core/dtype.js";
import { misuse } from "../../core/errors.js";
import { type Shape, type Spec, sizeOf } from "../../core/shape.js";
import type { Device } from "../../core/storage.js";
import { fromArray, placeholder } from "../../dispatch/devices.js";
import { unrecorded } from "../../dispatch/no-grad.js";
import { Variable } from "../../dispatch/tape.js";
import type { Leaf, Tensor, TensorLike } from "../../dispatch/tensor.js";
import { mul, sub } from "../../ops/binary.js";
import { tensor, zeros } from "../../ops/creation.js";
import { getRngState, setRngState } from "../../ops/generator.js";
import { setRequiresGrad } from "../../ops/gradients.js";
import { asTensor } from "../../ops/operands.js";
import { rand } from "../../ops/random.js";
import { any } from "../../ops/reductions.js";
import { mayShare } from "../../ops/state.js";
import { transferred } from "../../ops/transfer.js";
import { dataOf, item } from "../../ops/values.js";
import { cast, copy } from "../../primitives/map.js";

/** What a tensor was made to be. A transient one is a buffer that stays out of the state dict. */
export type Role = "parameter" | "buffer" | "transient";

const roles = /* @__PURE__ */ new WeakMap<Tensor, Role>();

/** The parameters made so far by the function that `skipInit` is running, if it is running one. */
let skipped: Set<Tensor> | null = null;

/** The role that a tensor was given, if any. */
export const roleOf = (x: Tensor): Role | undefined => roles.get(x);

/** Whether a tensor came from `parameter`. It stays one while `requiresGrad` is false. */
export const isParameter = (x: Tensor): x is Leaf => roles.get(x) === "parameter";

/** Whether `skipInit` wants a tensor left as it is. */
export const isSkipped = (x: Tensor): boolean => skipped?.has(x) ?? false;

/** Gives a new tensor its role. */
export function withRole(x: Tensor, role: Role): Tensor {
  roles.set(x, role);
  if (role !== "parameter") return x;
  setRequiresGrad(x, true, "parameter");
  (x.variable as Variable).isParameter = true;
  return x;
}

/** Zeros that share the memory of an earlier blank parameter like them, until they are written or loaded. */
function blankLike({ shape, dtype }: Spec, device: Device): Tensor {
  for (const twin of (device === "cpu" && !context.tracer && skipped) || []) {
    if (twin.dtype !== dtype || twin.size !== sizeOf(shape) || twin.storage.version > 0 || !mayShare(twin)) continue;
    const x = placeholder({ shape, dtype }, device);
    x.storage.copyLazily(twin.storage);
    return x;
  }
  return zeros(shape, { dtype, device });
}

function blankParameter(spec: Spec, device: Device = "cpu"): Leaf {
  const x = withRole(blankLike(spec, device), "parameter");
  skipped?.add(x);
  return x as Leaf;
}

/**
 * A copy of a tensor that requires a gradient, and that a module finds and trains when a field holds it.
 * @example class Scale extends nn.Module { factor = nn.parameter(pb.ones([8])); }
 */
export const parameter = /* @__PURE__ */ strict("parameter", (values: TensorLike): Leaf => {
  const source = asTensor("parameter", values);
  const x = skipped ? blankParameter(source, source.device) : withRole(tensor(source), "parameter");
  if (skipped) x.invalid = source.invalid && copy(source.invalid);
  x.name = source.name;
  return x as Leaf;
});

/** Whether a tensor is known to have no mask, and no bit that is set. */
function isBlank(x: Tensor): boolean {
  if (x.invalid || x.box || x.device !== "cpu" || context.tracer) return false;
  const { buffer, byteOffset, byteLength } = dataOf("buffer", x);
  return (
    byteLength < 2 ** 31 &&
    item(any(fromArray(new Uint8Array(buffer, byteOffset, byteLength), "uint8", [byteLength]))) === 0
  );
}

/**
 * A copy of a tensor that a module moves but does not train. With `persistent: false` it stays out of the state dict.
 * @example class Attention extends nn.Module { keys = nn.buffer(pb.zeros([2048, 64]), { persistent: false }); }
 */
export function buffer(values: TensorLike, options?: { persistent?: boolean }): Tensor {
  const { persistent } = checkOptions("buffer", options, ["persistent"]);
  const role = checkFlag("buffer", "persistent", persistent, true) ? "buffer" : "transient";
  const source = asTensor("buffer", values);
  const { shape, dtype, name } = source;
  // A copy of an empty cache would take all its memory at once.
  return withRole(isBlank(source) ? zeros(shape, { dtype, name }) : tensor(source, { name }), role);
}

/** The option that every layer with parameters takes. */
export interface DtypeOption {
  /** The dtype of the parameters: the default dtype unless given. */
  dtype?: DType;
}

/** The dtype that a layer's option asks for. */
export function layerDtype(op: string, dtype: DType = getDefaultDtype()): DType {
  if (!isInexact(checkDtype(op, dtype))) throw misuse(op)`a module's dtype must be a float, not ${dtype}`;
  return dtype;
}

/** A layer's parameter. Its first values are computed unless `skipInit` is running. */
export const initialParameter = (shape: Shape, dtype: DType, values: (shape: Shape) => Tensor): Leaf =>
  skipped ? blankParameter({ shape, dtype }) : parameter(cast(values(shape), dtype));

/** A parameter drawn uniformly from −bound to bound. */
export const uniformParameter = (shape: Shape, bound: number, dtype: DType = getDefaultDtype()): Leaf =>
  initialParameter(shape, dtype, () => mul(sub(rand(shape), 0.5), 2 * bound));

/**
 * Builds a model that is about to be loaded. Its parameters are zeros, which take no time or memory, and the random
 * state stays as it was.
 * @example const model = nn.skipInit(() => new Net()).loadStateDict(await io.load("net.safetensors"));
 */
export const skipInit = /* @__PURE__ */ strict("skipInit", <T>(build: () => T): T => {
  const [outer, randomState] = [skipped, getRngState()];
  skipped = outer ?? new Set();
  try {
    const model = callSynchronously("skipInit", build);
    for (const x of skipped) if (x.storage.version > 0) x.set(0);
    return model;
  } finally {
    skipped = outer;
    setRngState(randomState);
  }
});

/** Gives a tensor another dtype or device while it stays the same object, so that optimizers still know it. */
export function rehome(op: string, x: Tensor, dtype: DType, device: Device): void {
  context.watcher?.notice(x);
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
