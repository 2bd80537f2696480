import { DTYPES, type DType, type TypedArray } from "../core/dtype.js";
import { type Shape, sizeOf } from "../core/shape.js";
import { type Device, Storage } from "../core/storage.js";
import type { View } from "../core/view.js";
import type { Box } from "./level.js";
import type { Variable } from "./tape.js";

/** A value, or arrays of them to any depth. */
export type Nested<T> = T | readonly Nested<T>[];

type Entries = number | boolean | bigint | { re: number; im: number } | TypedArray | Uint8ClampedArray | Uint32Array;

/** What a tensor can be made from, and what any operand may be. A `null` in an array is a masked entry. */
export type TensorLike = Tensor | Entries | readonly Nested<Entries | null>[];

/** The options of every function that makes a tensor. */
export interface CreationOptions {
  dtype?: DType;
  /** Whether `backward` should find this tensor's gradient. */
  requiresGrad?: boolean;
  /** Shown by `toDot` and `toMermaid`. */
  name?: string | null;
  /** True marks an invalid entry. */
  mask?: TensorLike | null;
  device?: Device;
}

/** The options for making a tensor from data. */
export interface DataOptions extends CreationOptions {
  /** The shape, for flat data. */
  shape?: Shape;
}

let tensorsMade = 0;

/** The id that the next tensor will get. */
export const nextTensorId = (): number => tensorsMade;

/** The state of a tensor. The ops add its methods to the interface `Tensor`. */
class TensorCore {
  /** @internal */
  static readonly name = "Tensor";

  /** @internal Grows with the time of creation. Tensors that differ only in their masks share it. */
  declare id: number;
  /** @internal Kernels trust the shape and the dtype, so both are behind getters, and the shape is frozen. */
  declare readonly ownShape: Shape;
  /** @internal */
  declare readonly ownDtype: DType;
  /** @internal */
  declare readonly storage: Storage;
  /** @internal */
  declare readonly steps: readonly number[];
  /** @internal */
  declare readonly offset: number;
  /** @internal Its place in the graph that `backward` walks, if it requires a gradient. */
  declare variable: Variable | null;
  /** @internal The mask. Primitives ignore it: ops have dealt with it by the time they call one. */
  declare invalid: Tensor | null;
  /** @internal Set while a transform stands between this tensor and its values. */
  declare box: Box | null;
  /** @internal */
  declare label: string | null;

  /** @internal */
  constructor(
    source: TensorLike | Storage,
    shape?: Shape | DataOptions,
    ...layout: [(readonly number[])?, number?, DType?]
  ) {
    if (!(source instanceof Storage)) {
      Object.assign(this, Tensor.fromData(source, shape as DataOptions));
      return;
    }
    this.id = tensorsMade++;
    this.ownShape = Object.freeze(shape as Shape);
    this.ownDtype = layout[2] as DType;
    this.storage = source;
    this.steps = layout[0] as readonly number[];
    this.offset = layout[1] as number;
    this.variable = null;
    this.invalid = null;
    this.box = null;
    this.label = null;
  }

  /** The length of each axis. */
  get shape(): Shape {
    return this.ownShape;
  }

  /** The type of the elements. */
  get dtype(): DType {
    return this.ownDtype;
  }

  /** The number of axes. */
  get ndim(): number {
    return this.shape.length;
  }

  /** The number of elements. */
  get size(): number {
    return sizeOf(this.shape);
  }

  /** The bytes that an element takes. */
  get itemsize(): number {
    return DTYPES[this.dtype].itemsize;
  }

  /** The bytes between neighbours along each axis. */
  get strides(): number[] {
    return this.steps.map((step) => step * this.itemsize);
  }

  /** Where the values are. */
  get device(): Device {
    return this.storage.device;
  }

  /** A label for graphs; `null` by default. */
  get name(): string | null {
    return this.label;
  }

  set name(name: string | null) {
    this.label = name === null ? null : String(name);
    if (this.variable) this.variable.name = this.label;
  }
}

/**
 * An array of numbers of any number of axes, which may remember how it was computed. Its memory belongs to the
 * garbage collector.
 * @example
 * const x = pb.tensor([1, 2, 3], { requiresGrad: true });
 * x.square().sum().backward();
 * x.grad.toArray(); // [2, 4, 6]
 */
export interface Tensor extends TensorCore {}

/** A tensor that requires a gradient, and so has a `grad` that is not `null`. */
export interface Leaf extends Tensor {
  get grad(): Tensor;
  set grad(value: TensorLike | null);
}

/** What a function gives that was called with this `requiresGrad`. */
export type Made<Grad extends boolean> = [Grad] extends [true] ? Leaf : Tensor;

/** Options whose `requiresGrad` shows in the type of the result. */
export type Making<Grad extends boolean, Options = CreationOptions> = Options & { requiresGrad?: Grad };

interface TensorConstructor {
  new <Grad extends boolean = false>(data: TensorLike, options?: Making<Grad, DataOptions>): Made<Grad>;
  /** @internal */
  new (storage: Storage, shape: Shape, steps: readonly number[], offset: number, dtype: DType): Tensor;
  /** @internal Set by the ops, which this file does not import. */
  fromData(data: TensorLike, options?: DataOptions): Tensor;
  readonly prototype: Tensor;
}

/** The class of all tensors. `new Tensor(data)` copies the data, as float64 unless `dtype` says otherwise. */
export const Tensor: TensorConstructor = TensorCore as unknown as TensorConstructor;

/** A tensor over a view, with no history. */
export const tensorOf = ({ storage, shape, steps, offset, dtype }: View): Tensor =>
  new Tensor(storage, shape, steps, offset, dtype);

/** Another tensor with the same values and history, and with this mask. */
export function alias(x: Tensor, invalid: Tensor | null): Tensor {
  const copy = tensorOf(x);
  copy.id = x.id;
  copy.variable = x.variable;
  copy.box = x.box;
  copy.invalid = invalid;
  return copy;
}
