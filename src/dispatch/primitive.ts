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

/** An application that read a part of its first input, with the cotangent of its output. */
export interface PartialRead<Params> extends Pick<Saved<Params>, "params" | "kept"> {
  readonly cotangent: Tensor;
}

/** The rules of reverse mode. */
export interface ReverseRules<Params> {
  /** The values that `gradient` will read; none by default. */
  keep?(application: Application<Params>, needs: readonly boolean[]): readonly Tensor[];
  /**
   * A gradient may be broadcast from the shape of its input. Where outputs feed one another, their whole cotangents
   * may follow the gradients.
   */
  gradient(cotangents: Derivatives, saved: Saved<Params>): Derivatives;
  /** The sum of the gradients of many reads of tensors `like` this, in the time of one and of what they read. */
  sumOfReads?(reads: readonly PartialRead<Params>[], like: Spec): Tensor;
  /** Set if `gradient` runs code of the program's, which may keep the tensors that it sees. */
  readonly isForeign?: boolean;
}

/** The rules of both modes. */
export interface DerivativeRules<Params> extends ReverseRules<Params> {
  /** A tangent may have any shape that broadcasts to that of its output. */
  tangent(tangents: Derivatives, application: Application<Params>): Derivatives;
}

/** The `vmap` that a batching rule serves. */
export interface Batching {
  /** Applies a function that was written for one entry of the batch to all entries. */
  lift<Outputs extends Derivatives>(
    f: (entries: readonly Tensor[]) => Outputs,
    inputs: readonly Tensor[],
    isBatched: readonly boolean[],
  ): Outputs;
  /** A batch whose entries have this many axes: new ones of length 1 come first, as in broadcasting. */
  withEntryRank(batch: Tensor, rank: number): Tensor;
  readonly randomness: string | undefined;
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
  /** Whether it does more than give its outputs. Such a call runs once, in its place. */
  hasEffect?(params: Params): boolean;
  /** Whether it draws random numbers. Under `vmap`, `batch` is then asked for a different draw for each entry. */
  isRandom?(params: Params): boolean;
  /** Set if its one output starts as a copy of its first input. The kernel must then take one view for both. */
  readonly updatesFirstInput?: boolean;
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
  /** For parameters that hold code of the program's: the same as a graph, and the tensors that it needs as inputs. */
  close?(params: Params): [params: Params, inputs: readonly Tensor[]];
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

/** A call of a graph primitive as reverse mode makes it. */
export interface Linearization<Params> {
  /** With these, the primitive gives what its gradient will read after its own outputs. */
  readonly params: Params;
  /** Which of its own outputs have a derivative, and which inputs that comes from. */
  readonly varies: readonly boolean[];
  readonly needs: readonly boolean[];
}

/** Runs graphs that it holds, on any device. Its rules transform those, so that each still runs once. */
export interface GraphPrimitive<Params> extends Named<Params>, Computation<Params>, BatchRule<Params> {
  readonly kind: "graph";
  infer(inputs: readonly Tensor[], params: Params): readonly (Spec & { readonly device: Device })[];
  /** The places of the inputs that it writes to. */
  overwrites(params: Params): readonly number[];
  linearize(params: Params, needs: readonly boolean[]): Linearization<Params>;
  readonly derivative: ReverseRules<Params>;
  pushForward(inputs: readonly Tensor[], tangents: Derivatives, params: Params): [readonly Tensor[], Derivatives];
}

/** An operation that transforms and devices know. `primitives/catalog.ts` lists them all. */
export type Primitive<Params = unknown> =
  ViewPrimitive<Params> | KernelPrimitive<Params> | FusedPrimitive<Params> | GraphPrimitive<Params>;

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
