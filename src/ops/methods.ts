// Installs the ops as methods of Tensor, and the properties that need them.
import { context } from "../context.js";
import { arityOf, strict } from "../core/calls.js";
import { checkOptions } from "../core/checks.js";
import type { ArrayOf, DType } from "../core/dtype.js";
import { noticeOtherCopy } from "../core/duplicate-package.js";
import { misuse } from "../core/errors.js";
import type { Device } from "../core/storage.js";
import { Tensor, type TensorLike } from "../dispatch/tensor.js";
import { assignData, set } from "./assignment.js";
import type { ByDtype, Elements } from "./elements.js";
import {
  backward,
  getGrad,
  hasHistory,
  retainGrad,
  setGrad,
  setRequiresGrad,
  variableOf,
  zeroGrad,
  zeroGradAll,
} from "./gradients.js";
import * as ops from "./index.js";
import type { Index } from "./index-plan.js";
import type { Parts } from "./joining.js";
import { checkMask } from "./masks.js";
import { asText, describe } from "./print.js";
import type { RoundOptions } from "./rounding.js";
import { gradFlatten } from "./shape.js";
import { read, to } from "./transfer.js";
import { getData, item, liveDataOf, toArray } from "./values.js";

type Ops = Omit<typeof ops, "split" | "reshape">;
type Methods = {
  [Name in keyof Ops]: Ops[Name] extends (x: never, ...rest: infer Rest) => infer Result
    ? (...rest: Rest) => Result
    : never;
};

declare module "../dispatch/tensor.js" {
  interface Tensor extends Methods, Iterable<Tensor> {
    /** Views of a number of equal parts along an axis, or of the parts between cut points. */
    split<const By extends number | readonly number[]>(by: By, axis: number): Parts<By>;
    /**
     * The elements in row-major order under another shape, in which one size may be -1. A view where that is possible.
     */
    reshape(...shape: readonly number[] | readonly [readonly number[]]): Tensor;
    /** A view with the axes reversed. */
    readonly T: Tensor;
    /**
     * The elements in row-major order: the tensor's own memory if it is contiguous, else a copy. Assigning copies in.
     */
    get data(): Elements;
    set data(values: TensorLike);
    /** `data`, copied or converted on request. */
    getData<D extends DType>(options: { copy?: boolean; dtype: D }): ArrayOf[D];
    getData(options?: { copy?: boolean; dtype?: DType }): Elements;
    /** The one element as a number; NaN if it is invalid. */
    item(): number;
    /** Nested arrays of numbers, booleans or `{ re, im }`, with `null` for an invalid entry. A bare value for 0-d. */
    toArray<T = ByDtype>(): T;
    /** The same as `toArray`, for `JSON.stringify`. */
    toJSON(): unknown;
    /** The elements as NumPy prints them. */
    toString(): string;
    /** A copy on the CPU, from any device. */
    read(): Promise<Tensor>;
    /** This tensor if it is on the device, else a new leaf there. From a GPU, use `read`. */
    to(device: Device): Tensor;
    /** Writes in place at an index, or everywhere. Views see the change; gradients do not. */
    set(value: TensorLike, ...index: readonly Index[]): this;
    /** `null`, or a bool tensor in which true marks an invalid entry. Assigning affects later ops only. */
    get mask(): Tensor | null;
    set mask(mask: TensorLike | null);
    /** Whether `backward` finds this tensor's gradient. It can be set on a tensor without a history. */
    requiresGrad: boolean;
    /** `null` without `requiresGrad`; otherwise zeros until a backward pass reaches it. */
    get grad(): Tensor | null;
    set grad(value: TensorLike | null);
    /** The gradient as a vector. With `applyMask`, only that of the valid entries. */
    gradFlatten(options?: { applyMask?: boolean }): Tensor;
    /**
     * Adds this tensor's gradient to the `grad` of every leaf that it was computed from. The seed defaults to ones. A
     * pass that reaches an `nn.parameter` lets go of the graph's values, unless `retainGraph` is true.
     */
    backward(gradient?: TensorLike | null, options?: { retainGraph?: boolean }): void;
    /** Makes this intermediate result keep its gradient in a pass that reaches a parameter, and returns it. */
    retainGrad(): this;
    /** Resets this tensor's gradient to zeros. */
    zeroGrad(): void;
    /** Resets the gradient of this tensor, and of every tensor that it was computed from. */
    zeroGradAll(): void;
  }
}

function setMask(x: Tensor, mask: TensorLike | null): void {
  context.watcher?.notice(x);
  if (hasHistory(x)) throw misuse("mask")`${x} has a history, so its mask cannot be assigned. Use withMask(mask).`;
  x.invalid = mask === null ? null : checkMask("mask", mask, x);
}

function getMask(x: Tensor): Tensor | null {
  context.watcher?.notice(x);
  return x.invalid;
}

function* iterate(x: Tensor): Generator<Tensor> {
  if (x.ndim === 0) throw misuse("iterate")`${x} has no axis to go along`;
  for (let i = 0; i < x.shape[0]; i++) yield ops.get(x, i);
}

function toPrimitive(x: Tensor, hint: string): string {
  if (hint === "string") return asText(x);
  throw misuse("Tensor")`JavaScript's operators do not work on ${x}.
    Use add() and the like, or pb.expr, or item() for a number.`;
}

const requiresGrad = (x: Tensor): boolean =>
  x.box ? x.box.level.isOpen || requiresGrad(x.box.inner) : variableOf(x) !== null;

const ONLY_METHODS = {
  getData,
  item,
  toArray,
  toString: asText,
  read,
  to,
  gradFlatten,
  backward,
  zeroGrad,
  retainGrad,
  zeroGradAll,
};

const METHODS: Record<string | symbol, (x: Tensor, ...rest: never[]) => unknown> = {
  ...ops,
  ...Object.fromEntries(Object.entries(ONLY_METHODS).map(([name, method]) => [name, strict(name, method)])),
  // Unlike the function, the method is never a callback, so it can refuse x.round(2).
  round: strict("round", (x, options) => ops.round(x, checkOptions<RoundOptions>("round", options, ["decimals"]))),
  set,
  toJSON: (x) => toArray(x),
  [Symbol.iterator]: iterate,
  [Symbol.toPrimitive]: toPrimitive,
  [Symbol.for("nodejs.util.inspect.custom")]: describe,
};

const PROPERTIES: Record<string, [get: (x: Tensor) => unknown, set?: (x: Tensor, value: never) => void]> = {
  T: [(x) => ops.transpose(x)],
  data: [(x) => liveDataOf("data", x), assignData],
  mask: [getMask, setMask],
  requiresGrad: [requiresGrad, setRequiresGrad],
  grad: [getGrad, setGrad],
};

noticeOtherCopy();

for (const key of Reflect.ownKeys(METHODS)) {
  const op = METHODS[key];
  const most = arityOf(op) - 1;
  const value = function (this: Tensor, ...rest: never[]): unknown {
    // Code from another library, such as x.flip(0, 1) or x.round(2), must not quietly mean something else.
    if (rest.length > most && rest[most] !== undefined) {
      throw misuse(String(key))`too many arguments in ${rest}: it takes ${most}. Axes or sizes go in one array.`;
    }
    return op(this, ...rest);
  };
  Object.defineProperty(Tensor.prototype, key, { value, writable: true, configurable: true });
}

for (const [key, [getter, setter]] of Object.entries(PROPERTIES)) {
  Object.defineProperty(Tensor.prototype, key, {
    get(this: Tensor): unknown {
      return getter(this);
    },
    set(this: Tensor, value: never): void {
      if (!setter) throw misuse(key)`it cannot be assigned. Use set() to write through the view.`;
      setter(this, value);
    },
    configurable: true,
  });
}
