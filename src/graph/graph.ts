// A computation as a value. It can be replayed through `apply`, and so transformed, or lowered to kernels and run.
import type { Region } from "../context.js";
import type { Storage } from "../core/storage.js";
import { storagesOf, type View } from "../core/view.js";
import type { Primitive } from "../dispatch/primitive.js";
import type { Tensor } from "../dispatch/tensor.js";

/** A tensor of a graph: a layout over a storage that never has memory. Values are told apart by identity. */
export type Value = View;

/** One application of a primitive. */
export interface GraphCall<Params = unknown> {
  readonly primitive: Primitive<Params>;
  readonly params: Params;
  readonly inputs: readonly Value[];
  /** Views of the first input, or whole storages that nothing has written before, or the targets of a write. */
  readonly outputs: readonly Value[];
  readonly isInPlace: boolean;
  /** Whether it was made inside `noGrad`. */
  readonly isMuted: boolean;
  /** The run of a checkpointed function that it belongs to. */
  readonly region: Region | null;
}

/** The storages, made before it, that a call writes to. */
export function overwrittenBy({ primitive, params, inputs, outputs, isInPlace }: GraphCall): Storage[] {
  if (primitive.kind === "graph") return primitive.overwrites(params).map((i) => inputs[i].storage);
  return isInPlace ? storagesOf(outputs) : [];
}

/** Whether a call has one of the traits that a primitive may declare. */
export const hasTrait = (trait: "mayThrow" | "hasEffect" | "isRandom", { primitive, params }: GraphCall): boolean =>
  primitive.kind !== "view" && primitive[trait]?.(params) === true;

/** Whether a call must run, in its place, even if nothing reads its outputs. */
export const isPinned = (call: GraphCall): boolean => hasTrait("mayThrow", call) || hasTrait("hasEffect", call);

/** More than any program needs, unless it has `vmap` take ever new sizes. */
const MOST_DERIVED = 64;

let graphsMade = 0;

/** Calls, in order, from inputs to outputs. Its effects are calls too. */
export class Graph {
  readonly id = graphsMade++;
  /** The storages that its calls write in place. */
  readonly overwritten: ReadonlySet<Storage>;
  /** The places of the inputs among them. */
  readonly overwrites: readonly number[];
  readonly mayThrow: boolean;
  readonly hasEffect: boolean;
  readonly isRandom: boolean;
  private readonly derived = new Map<string, unknown>();

  constructor(
    readonly inputs: readonly Value[],
    readonly calls: readonly GraphCall[],
    readonly outputs: readonly Value[],
    /** Tensors that rules made from data while the graph was derived from another. */
    readonly constants: ReadonlyMap<Value, Tensor> = new Map(),
  ) {
    this.overwritten = new Set(calls.flatMap(overwrittenBy));
    this.overwrites = inputs.flatMap(({ storage }, i) => (this.overwritten.has(storage) ? i : []));
    this.mayThrow = calls.some((call) => hasTrait("mayThrow", call));
    this.hasEffect = this.overwrites.length > 0 || calls.some((call) => hasTrait("hasEffect", call));
    this.isRandom = calls.some((call) => hasTrait("isRandom", call));
  }

  /** The same graph with some of its parts replaced. */
  with({ inputs = this.inputs, calls = this.calls, outputs = this.outputs }: Partial<Graph>): Graph {
    return new Graph(inputs, calls, outputs, this.constants);
  }

  /** Something that follows from the graph and the key, made once unless very many others have been since. */
  derive<T>(key: string, make: () => T): T {
    const { derived } = this;
    if (derived.has(key)) return derived.get(key) as T;
    const made = make();
    if (derived.size >= MOST_DERIVED) derived.delete(derived.keys().next().value as string);
    derived.set(key, made);
    return made;
  }
}

/** Tells the storages whose contents matter after a graph has run: its outputs, and all that it did not make. */
export function keptBy({ calls, outputs }: Graph): (storage: Storage) => boolean {
  const inner = new Set<Storage>();
  for (const call of calls) {
    if (call.isInPlace || call.primitive.kind === "view") continue;
    for (const { storage } of call.outputs) inner.add(storage);
  }
  for (const { storage } of outputs) inner.delete(storage);
  return (storage) => !inner.has(storage);
}
