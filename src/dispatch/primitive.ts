// What transforms, devices and `compile` may ask of an operation. Ops check, promote and handle masks, so a primitive
// sees only tidy inputs. Its rules are written with other primitives, so that they nest.
import type { Spec } from "../core/shape.js";
import type { Device } from "../core/storage.js";
import type { View } from "../core/view.js";
import type { Tensor } from "./tensor.js";

/** Gradients or tangents, with `null` for zero. */
export type Derivatives = readonly (Tensor | null)[];

/** One application of a primitive, as its rules see it. */
export interface Application<Params> {
  readonly inputs: readonly Tensor[];
  readonly outputs: readonly Tensor[];
  readonly params: Params;
}

/** What a gradient rule knows of the application. */
export interface Saved<Params> {
  readonly params: Params;
  /** What `keep` returned. */
  readonly kept: readonly Tensor[];
  /** The shape and dtype of each input that needs a gradient. */
  readonly inputs: readonly (Spec | null)[];
  readonly outputs: readonly Spec[];
}

/** The rules of reverse mode. */
export interface ReverseRules<Params> {
  /** The values that `gradient` will read; none by default. */
  keep?(application: Application<Params>, needs: readonly boolean[]): readonly Tensor[];
  /** A gradient may be broadcast from the shape of its input. */
  gradient(cotangents: Derivatives, saved: Saved<Params>): Derivatives;
  /** Set if `gradient` runs code of the program's, which may keep the tensors that it sees. */
  readonly isForeign?: boolean;
}

/** The rules of both modes. */
export interface DerivativeRules<Params> extends ReverseRules<Params> {
  tangent(tangents: Derivatives, application: Application<Params>): Derivatives;
}

/** The `vmap` that a batching rule serves. */
export interface Batching {
  /** Applies a function that was written for one entry of the batch to all entries. */
  lift(
    f: (entries: readonly Tensor[]) => Derivatives,
    inputs: readonly Tensor[],
    isBatched: readonly boolean[],
  ): Derivatives;
}

/** The rule for `vmap`. */
export interface BatchRule<Params> {
  /** The inputs marked in `isBatched` have a new first axis, of `size`. So must all outputs. */
  batch(
    inputs: readonly Tensor[],
    params: Params,
    isBatched: readonly boolean[],
    size: number,
    vmap: Batching,
  ): readonly Tensor[];
}

/** An operation in other primitives. */
export interface Composite<Params> {
  composite(inputs: readonly Tensor[], params: Params): readonly Tensor[];
}

/** How `compile` may join a kernel with elementwise work. That work is a `Mapping` among the parameters. */
export type Fusion<Params> =
  /** The parameters are the mapping. */
  | { readonly kind: "elementwise" }
  /** `params.prologue` makes the one operand from the inputs, which broadcast. */
  | { readonly kind: "prologue" }
  /** `params.epilogue` makes the outputs from the bare result and from the inputs that follow the `operands`. */
  | { readonly kind: "epilogue"; operands(params: Params): number };

/** What it takes to compute outputs in new memory. */
export interface Computation<Params> {
  infer(inputs: readonly Tensor[], params: Params): readonly Spec[];
  /** Writes the row-major outputs on the CPU. It may only launch kernels, and touch values inside `onHost`. */
  kernel(inputs: readonly View[], outputs: readonly View[], params: Params): void;
  /** Where the outputs go, for a primitive that may have no input to follow. */
  device?(params: Params): Device | undefined;
  /** Whether the kernel throws for some values. `compile` keeps such a call, in its place, even if it is unused. */
  mayThrow?(params: Params): boolean;
  /** Whether it draws random numbers. Under `vmap`, `batch` is then asked for a different draw for each entry. */
  isRandom?(params: Params): boolean;
  readonly fusion?: Fusion<Params>;
}

/** What all primitives have. */
export interface Named<Params> {
  readonly name: string;
  /** What graphs and errors call an application, where `name` says too little. */
  describe?(params: Params): string;
}

/** Gives other layouts of its first input. */
export interface ViewPrimitive<Params> extends Named<Params>, BatchRule<Params>, Partial<Composite<Params>> {
  readonly kind: "view";
  /** `null` where no layout will do, and the composite must. */
  view(x: View, params: Params): readonly View[] | null;
  /** `null` where the outputs count as constant. */
  readonly derivative: DerivativeRules<Params> | null;
}

/** Has a kernel, and rules of its own. A composite serves the devices that have no kernel for it. */
export interface KernelPrimitive<Params>
  extends Named<Params>,
    Computation<Params>,
    BatchRule<Params>,
    Partial<Composite<Params>> {
  readonly kind: "kernel";
  readonly derivative: DerivativeRules<Params> | null;
}

/** A faster way to compute its composite, which gives its tangents and its batching. */
export interface FusedPrimitive<Params> extends Named<Params>, Computation<Params>, Composite<Params> {
  readonly kind: "fused";
  readonly derivative: ReverseRules<Params>;
}

/** An operation that transforms and devices know. `primitives/catalog.ts` lists them all. */
export type Primitive<Params = unknown> = ViewPrimitive<Params> | KernelPrimitive<Params> | FusedPrimitive<Params>;

/** A primitive that is not a view. */
export type Computed<Params = unknown> = Exclude<Primitive<Params>, { readonly kind: "view" }>;

/** A primitive with its operands in memory: the unit that devices run. */
export interface Call<Params = unknown> {
  readonly primitive: Computed<Params>;
  readonly params: Params;
  readonly inputs: readonly View[];
  readonly outputs: readonly View[];
}

/** What to call an application of a primitive. */
export const nameOf = ({ primitive, params }: { primitive: Named<unknown>; params: unknown }): string =>
  primitive.describe?.(params) ?? primitive.name;

/** Puts values in the places of the entries that are not `null`. */
export function distribute<T>(places: readonly unknown[], values: readonly T[]): (T | null)[] {
  let next = 0;
  return places.map((place) => (place ? values[next++] : null));
}
