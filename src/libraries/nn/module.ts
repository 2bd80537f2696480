import { Watched, watched } from "../../compile/watched.js";
import { warnOnce } from "../../core/calls.js";
import { checkFlag, checkFunction } from "../../core/checks.js";
import { DTYPES, type DType, isComplex, Kind } from "../../core/dtype.js";
import { misuse, quote } from "../../core/errors.js";
import { type Device, GPU_DTYPES } from "../../core/storage.js";
import { checkDevice } from "../../dispatch/devices.js";
import type { Leaf, Tensor, TensorLike } from "../../dispatch/tensor.js";
import { hasHistory, zeroGrad } from "../../ops/gradients.js";
import "../../ops/methods.js";
import { asDtype } from "../../ops/operands.js";
import { type StateDict, snapshot } from "../../ops/state.js";
import { type AnyHook, addHook } from "./hooks.js";
import { compareState, type LoadOptions, loadState, type StateDifference, savedTensorsOf } from "./loading.js";
import { contentsOf, distinct, fieldsOf, MEMBERS, tensorsOf } from "./members.js";
import { isParameter, layerDtype, rehome, roleOf } from "./parameter.js";

/**
 * `T`, as the result of a method whose name a subclass may use for a method of any other signature. Such a method is
 * declared twice, since TypeScript compares overloads with their type parameters erased.
 */
type Overridable<Args, T> = Args extends unknown[] ? T : unknown;

/** Sees a module, the arguments of its `forward` and the result. A tensor, array or plain object replaces the result. */
export type ForwardHook<M> = M extends { forward(...inputs: infer Inputs): infer Output }
  ? (module: M, inputs: Inputs, output: Output) => unknown
  : (module: M, inputs: Tensor[], output: Tensor) => unknown;

/** Each module once, this one first. */
const modulesOf = (module: Module): [string, Module][] =>
  distinct(contentsOf(module).filter((entry): entry is [string, Module] => entry[1] instanceof Module));

/** Each module once, after the modules inside it. */
function insideOut(module: Module, seen: Set<Module>): Module[] {
  if (seen.has(module)) return [];
  seen.add(module);
  return [...modulesOf(module).flatMap(([, inner]) => insideOut(inner, seen)), module];
}

/** Warns of a tensor that looks meant to be trained, but is no parameter. An activation kept in a field does not. */
function warnIfUntrained(key: string, x: Tensor): void {
  if (!x.variable || roleOf(x) || (hasHistory(x) && !/(?:^|[._])(?:weight|bias)(?:_[^.]*)?$/.test(key))) return;
  warnOnce(
    `parameters: ${quote(key)} requires a gradient, but is no parameter, so it is left out and will not be trained. ` +
      "Assign nn.parameter(x) instead, or write into the old parameter with set().",
  );
}

/**
 * A part of a model. Fields that hold parameters, modules, or arrays, maps and plain objects of them are found by
 * themselves. Any other tensor in a field is a buffer: it is moved and saved, but not trained.
 * @example
 * class Net extends nn.Module {
 *   fc = new nn.Linear(784, 10);
 *   forward(x: pb.Tensor) { return this.fc.forward(x); }
 * }
 */
export class Module extends Watched {
  readonly #mode = watched({ training: true });

  /** Whether it is in training mode, in which dropout drops and batch norm learns. */
  get training(): boolean {
    return this.#mode.training;
  }

  set training(mode: boolean) {
    this.#mode.training = checkFlag("training", "the mode", mode);
  }

  /** @internal The fields, by the names that they have in keys. */
  [MEMBERS](): [string, unknown][] {
    return fieldsOf(this);
  }

  /** Each parameter once, with its key. */
  namedParameters(): [string, Leaf][] {
    const tensors = distinct(tensorsOf(this));
    for (const [key, x] of tensors) warnIfUntrained(key, x);
    return tensors.filter((entry): entry is [string, Leaf] => isParameter(entry[1]));
  }

  /** Each parameter once. */
  parameters(): Leaf[] {
    return this.namedParameters().map(([, x]) => x);
  }

  /** Each tensor that is not a parameter once, with its key. */
  namedBuffers<Args extends []>(...args: Args): Overridable<Args, [string, Tensor][]>;
  namedBuffers<Args extends []>(...args: Args): Overridable<Args, [string, Tensor][]>;
  namedBuffers(): [string, Tensor][] {
    return distinct(tensorsOf(this)).filter(([, x]) => !isParameter(x));
  }

  /** Each module once, with its key. The first is this one, under "". */
  namedModules<Args extends []>(...args: Args): Overridable<Args, [string, Module][]>;
  namedModules<Args extends []>(...args: Args): Overridable<Args, [string, Module][]>;
  namedModules(): [string, Module][] {
    return modulesOf(this);
  }

  /** Calls a function on each module once, after those inside it, and last on this one. */
  apply<Args extends [visit: (module: Module) => unknown]>(...args: Args): Overridable<Args, this>;
  apply<Args extends [visit: (module: Module) => unknown]>(...args: Args): Overridable<Args, this>;
  apply(visit: (module: Module) => unknown): this {
    checkFunction("apply", visit);
    for (const module of insideOut(this, new Set())) visit(module);
    return this;
  }

  /**
   * Calls a hook after each `forward`, and returns the function that removes it.
   * @example const remove = model.fc.registerForwardHook((module, inputs, output) => console.log(output.shape));
   */
  registerForwardHook<Args extends [hook: ForwardHook<this>]>(...args: Args): Overridable<Args, () => void>;
  registerForwardHook<Args extends [hook: ForwardHook<this>]>(...args: Args): Overridable<Args, () => void>;
  registerForwardHook(hook: AnyHook): () => void {
    return addHook(this, hook);
  }

  /** Copies of all parameters and persistent buffers, under PyTorch's keys. */
  stateDict(): StateDict {
    return Object.fromEntries(savedTensorsOf(this).map(([key, x]) => [key, snapshot(x)]));
  }

  /**
   * Copies a state dict in. A tied parameter needs only one of its keys. If a shape differs, or a key is missing or
   * extra and `strict` is not false, it throws and changes nothing.
   */
  loadStateDict(dict: Readonly<StateDict>, options?: LoadOptions): this {
    loadState(this, dict, options);
    return this;
  }

  /** The keys that would keep a state dict from loading. */
  compareStateDict<Args extends [dict: Readonly<StateDict>]>(...args: Args): Overridable<Args, StateDifference>;
  compareStateDict<Args extends [dict: Readonly<StateDict>]>(...args: Args): Overridable<Args, StateDifference>;
  compareStateDict(dict: Readonly<StateDict>): StateDifference {
    return compareState(this, dict);
  }

  /** Puts it and all modules inside it in training mode, or with `false` in evaluation mode. */
  train(mode = true): this {
    for (const [, module] of modulesOf(this)) module.training = mode;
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
    const misfit = tensors.find((x) => x.device !== device && x.dtype !== "int64" && !GPU_DTYPES.includes(x.dtype));
    if (misfit) throw misuse("to")`${device} cannot hold ${misfit}. Use astype("float32") first.`;
    for (const x of tensors) if (x.device !== device) rehome("to", x, x.dtype === "int64" ? "int32" : x.dtype, device);
    return this;
  }

  /** Converts every float parameter and buffer, each of which stays the same object. */
  astype(dtype: DType): this {
    layerDtype("astype", dtype ?? null);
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
