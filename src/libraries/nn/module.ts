import { checkFlag, isPlainObject } from "../../core/checks.js";
import { checkDtype, DTYPES, type DType, isComplex, isInexact, Kind } from "../../core/dtype.js";
import { misuse } from "../../core/errors.js";
import type { Device } from "../../core/storage.js";
import { checkDevice } from "../../dispatch/devices.js";
import { type Leaf, Tensor, type TensorLike } from "../../dispatch/tensor.js";
import { Setting } from "../../dispatch/tracing.js";
import { zeroGrad } from "../../ops/gradients.js";
import "../../ops/methods.js";
import { asDtype } from "../../ops/operands.js";
import { checkState, copyAll, type StateDict, snapshot } from "../../ops/state.js";
import { isParameter, rehome } from "./parameter.js";

/** The key of the method that lists the fields. No field of a subclass can hide it. */
export const MEMBERS: unique symbol = Symbol("members");

function membersOf(value: unknown): Iterable<[unknown, unknown]> {
  if (value instanceof Module) return value[MEMBERS]();
  if (value instanceof Map) return [...value].filter(([key]) => typeof key === "string" || typeof key === "number");
  return Array.isArray(value) || isPlainObject(value) ? Object.entries(value) : [];
}

/** Each module and tensor inside a value, by its path. One that is reached in two ways is listed under both. */
function* walk(value: unknown, path: string, enclosing: Set<unknown>): Generator<[string, Tensor | Module]> {
  if (enclosing.has(value)) return;
  if (value instanceof Tensor || value instanceof Module) yield [path, value];
  enclosing.add(value);
  for (const [key, member] of membersOf(value)) {
    if (typeof member === "object") yield* walk(member, path ? `${path}.${key}` : `${key}`, enclosing);
  }
  enclosing.delete(value);
}

const contentsOf = (module: Module): [string, Tensor | Module][] => [...walk(module, "", new Set())];
const tensorsOf = (module: Module): [string, Tensor][] =>
  contentsOf(module).filter((entry): entry is [string, Tensor] => entry[1] instanceof Tensor);

/**
 * A part of a model. Fields that hold parameters, modules, or arrays, maps and plain objects of them are found by
 * themselves. Any other tensor in a field is a buffer: it is moved and saved, but not trained.
 * @example
 * class Net extends nn.Module {
 *   fc = new nn.Linear(784, 10);
 *   forward(x: pb.Tensor) { return this.fc.forward(x); }
 * }
 */
export class Module {
  readonly #training = new Setting(true);

  /** Whether it is in training mode, in which dropout drops and batch norm learns. */
  get training(): boolean {
    return this.#training.get();
  }

  set training(mode: boolean) {
    this.#training.set(checkFlag("training", "the mode", mode));
  }

  /** @internal The fields, by the names that they have in keys. */
  [MEMBERS](): [string, unknown][] {
    return Object.entries(this);
  }

  /** Each parameter once, with its key. */
  namedParameters(): [string, Leaf][] {
    const firstKeys = new Map<Leaf, string>();
    for (const [key, x] of tensorsOf(this)) if (isParameter(x) && !firstKeys.has(x)) firstKeys.set(x, key);
    return Array.from(firstKeys, ([x, key]) => [key, x]);
  }

  /** Each parameter once. */
  parameters(): Leaf[] {
    return this.namedParameters().map(([, x]) => x);
  }

  /** Copies of all parameters and buffers, under PyTorch's keys. */
  stateDict(): StateDict {
    return Object.fromEntries(tensorsOf(this).map(([key, x]) => [key, snapshot(x)]));
  }

  /** Copies a state dict in. If a key is missing or extra, or a shape differs, it throws and changes nothing. */
  loadStateDict(dict: Readonly<StateDict>): this {
    const own = tensorsOf(this);
    checkState(dict, new Map(own));
    copyAll(own.map(([key, x]) => [dict[key], x]));
    return this;
  }

  /** Puts it and all modules inside it in training mode, or with `false` in evaluation mode. */
  train(mode = true): this {
    for (const [, member] of contentsOf(this)) if (member instanceof Module) member.training = mode;
    return this;
  }

  /** Puts it and all modules inside it in evaluation mode. */
  eval(): this {
    return this.train(false);
  }

  /** Resets the gradient of every parameter. */
  zeroGrad(): void {
    for (const x of this.parameters()) zeroGrad(x);
  }

  /** Moves every parameter and buffer, each of which stays the same object. On a GPU, int64 becomes int32. */
  to(device: Device): this {
    checkDevice("to", device ?? null);
    const tensors = tensorsOf(this).map(([, x]) => x);
    const misfit = tensors.find((x) => x.device !== device && !["float32", "int32", "int64", "bool"].includes(x.dtype));
    if (misfit) throw misuse("to")`${device} cannot hold ${misfit}. Use astype("float32") first.`;
    for (const x of tensors) if (x.device !== device) rehome("to", x, x.dtype === "int64" ? "int32" : x.dtype, device);
    return this;
  }

  /** Converts every float parameter and buffer, each of which stays the same object. */
  astype(dtype: DType): this {
    if (!isInexact(checkDtype("astype", dtype))) throw misuse("astype")`a module's dtype must be a float, not ${dtype}`;
    for (const [, x] of tensorsOf(this)) {
      if (DTYPES[x.dtype].kind === Kind.float || (isComplex(x.dtype) && isComplex(dtype))) {
        rehome("astype", x, dtype, x.device);
      }
    }
    return this;
  }
}

/** A layer's input in the dtype of its weight. Data that is not a tensor also takes the weight's device. */
export const inputFor = (op: string, x: TensorLike, weight: Tensor): Tensor =>
  asDtype(op, x, weight.dtype, weight.device);
