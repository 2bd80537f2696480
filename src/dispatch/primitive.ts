import type { Spec } from "../core/shape.js";
import type { Device } from "../core/storage.js";
import type { View } from "../core/view.js";
import type { Tensor } from "./tensor.js";

/** Gradients or tangents, with `null` for zero. */
export type Derivatives = readonly (Tensor | null)[];

/** Applies a function that was written for one entry of a batch, and may use tensors of that batch, to all entries. */
export type Lift = (f: (x: Tensor) => Derivatives, batched: Tensor) => Derivatives;

/** One application of a primitive, as its rules see it. */
export interface Application<Params> {
  readonly inputs: readonly Tensor[];
  readonly outputs: readonly Tensor[];
  readonly params: Params;
}

/** What a gradient rule knows of the application. */
export interface Memory<Params> {
  readonly params: Params;
  /** What `keep` returned. */
  readonly kept: readonly Tensor[];
  /** The shape and dtype of each input that needs a gradient. */
  readonly inputs: readonly (Spec | null)[];
  readonly outputs: readonly Spec[];
}

/**
 * An operation that transforms and devices know. Ops check, promote and handle masks; a primitive sees only tidy
 * inputs. Rules are written with other primitives, so that they nest.
 */
export interface Primitive<Params = unknown> {
  readonly name: string;
  /** What graphs and errors call an application, where `name` says too little. */
  describe?(params: Params): string;
  /** The outputs as other layouts of the first input, or `null` where the composite must do. */
  view?(x: View, params: Params): readonly View[] | null;
  infer?(inputs: readonly Tensor[], params: Params): readonly Spec[];
  /** Where the outputs go, for a primitive that may have no input to follow. */
  device?(params: Params): Device | undefined;
  /** Writes the row-major outputs on the CPU. */
  kernel?(inputs: readonly View[], outputs: readonly View[], params: Params): void;
  /**
   * Equal for two sets of parameters only if the kernel launches the same work for both, their `scalars` aside. With
   * it, the launches are planned once for each layout.
   */
  variant?(params: Params): unknown;
  /** The same in other ops, for the transforms and devices that have no rule or kernel for it. */
  composite?(inputs: readonly Tensor[], params: Params): readonly Tensor[];
  /** Set if `gradient` runs code of the program's, which may keep the tensors that it sees. */
  readonly isForeign?: boolean;
  /** The values that `gradient` will read. */
  keep?(application: Application<Params>, needs: readonly boolean[]): readonly Tensor[];
  /** Absent where the outputs count as constant. A gradient may be broadcast from the shape of its input. */
  gradient?(cotangents: Derivatives, memory: Memory<Params>): Derivatives;
  tangent?(tangents: Derivatives, application: Application<Params>): Derivatives;
  /** The inputs marked in `isBatched` have a new first axis, of `size`. So must all outputs. */
  batch?(
    inputs: readonly Tensor[],
    params: Params,
    isBatched: readonly boolean[],
    size: number,
    lift: Lift,
  ): readonly Tensor[];
}

/** A primitive with its operands in memory: the unit that devices run and that `compile` writes down. */
export interface Call<Params = unknown> {
  readonly primitive: Primitive<Params>;
  readonly params: Params;
  readonly inputs: readonly View[];
  readonly outputs: readonly View[];
}

/** What to call an application of a primitive. */
export const nameOf = ({ primitive, params }: Pick<Call, "primitive" | "params">): string =>
  primitive.describe?.(params) ?? primitive.name;

/** Puts values in the places of the entries that are not `null`. */
export function distribute<T>(places: readonly unknown[], values: readonly T[]): (T | null)[] {
  let next = 0;
  return places.map((place) => (place ? values[next++] : null));
}
