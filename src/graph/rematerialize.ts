// Trades memory for time. A computation runs and is recorded as usual, but its nodes let go of the values that it
// made. When a backward pass arrives, the very calls that made them are replayed, without their effects.
import { context, withContext } from "../context.js";
import { misuse } from "../core/errors.js";
import type { Storage } from "../core/storage.js";
import { placeholder } from "../dispatch/devices.js";
import type { TapeNode } from "../dispatch/tape.js";
import { alias, Tensor, tensorOf } from "../dispatch/tensor.js";
import type { Observer, TensorCall } from "../dispatch/tracing.js";
import { GraphBuilder } from "./builder.js";
import { Environment } from "./environment.js";
import { type GraphCall, hasTrait, type Value } from "./graph.js";

/** Makes a kept tensor again, from the tensors of the replay. */
type Recipe = (environment: Environment) => Tensor;

/** Watches the first run, and makes the second. */
class Recording implements Observer {
  readonly name = "checkpoint";
  private readonly builder = new GraphBuilder();
  private readonly outer = context;
  private readonly nodes: TapeNode[] = [];
  /** What cannot be computed again: the outputs of effects, and storages that the program could write to unseen. */
  private readonly effectOutputs = new Map<Value, Tensor>();
  private readonly handedOut = new Map<Storage, Storage>();
  /** In a trace, the results of Ops. A second copy would have its `backward` run twice in a higher derivative. */
  private readonly opResults = new Map<Value, Tensor>();
  /** The version that each input's storage had. */
  private readonly versions = new Map<GraphCall, number[]>();
  private readonly recipes = new Map<TapeNode, Recipe[]>();
  private readonly wanted = new Set<Value>();

  call(call: TensorCall): void {
    this.builder.add(call);
    const added = this.builder.calls[this.builder.calls.length - 1];
    this.versions.set(
      added,
      call.inputs.map((x) => x.storage.version),
    );
    if (hasTrait("hasEffect", added))
      for (const [i, y] of call.outputs.entries()) this.effectOutputs.set(added.outputs[i], y);
    if (this.outer.tracer && call.primitive.derivative?.isForeign)
      this.opResults.set(added.outputs[0], call.outputs[0]);
    this.outer.observer?.call(call);
  }

  node(node: TapeNode): void {
    this.nodes.push(node);
    this.outer.observer?.node?.(node);
  }

  handOut(storage: Storage): void {
    const standIn = this.builder.standInOf(storage);
    if (standIn) this.handedOut.set(standIn, storage);
    this.outer.observer?.handOut?.(storage);
  }

  /** Takes from each node the values that can be computed again. */
  forget(): void {
    for (const node of this.nodes.splice(0)) {
      if (node.kept.length === 0 || node.restore || node.currentVersions() !== node.versions) continue;
      const held: Tensor[] = [];
      this.recipes.set(
        node,
        node.kept.map((x) => this.recipeFor(x, held)),
      );
      node.keep(held, () => this.restore());
    }
  }

  private recipeFor(x: Tensor, held: Tensor[]): Recipe {
    const { box, variable, device, shape, dtype } = x;
    if (box && box.level.number > (this.outer.tracer?.level ?? 0)) {
      const parts = Object.entries(box).map(([name, part]): [string, (environment: Environment) => unknown] => [
        name,
        part instanceof Tensor ? this.recipeFor(part, held) : constantly(part),
      ]);
      return boxRecipe(placeholder({ shape, dtype }, device), parts);
    }
    if (!this.builder.owns(x) || this.handedOut.has(this.builder.standInOf(x.storage) as Storage)) {
      held.push(x);
      return constantly(x);
    }
    const value = this.builder.valueOf(x);
    this.wanted.add(value);
    return valueRecipe(value, variable);
  }

  private restore(): void {
    const given = this.givenTensors();
    const environment = new Environment(given);
    const held = new Map([...given].map(([{ storage }, x]) => [storage, x.storage]));
    const calls = this.neededCalls(held);
    const { tracer, mutedUpTo } = this.outer;
    const observer = tracer === context.tracer ? context.observer : null;
    withContext(
      { tracer, observer, mutedUpTo: Math.max(0, mutedUpTo), level: null, owner: null, region: { rematerialized } },
      () => {
        for (const call of calls) {
          this.checkVersions(call, held);
          environment.replay(call);
          for (const value of call.outputs) {
            const original = given.get(value) ?? this.opResults.get(value);
            if (original) environment.set(value, original);
          }
        }
      },
    );
    for (const [node, recipes] of this.recipes) {
      const isIntact = !node.isReleased && node.currentVersions() === node.versions;
      if (isIntact) node.keep(recipes.map((recipe) => recipe(environment)));
    }
    this.recipes.clear();
  }

  /** The tensors that the replay starts from. */
  private givenTensors(): Map<Value, Tensor> {
    const given = new Map([...this.builder.captured, ...this.effectOutputs]);
    for (const { primitive, outputs, isInPlace } of this.builder.calls) {
      for (const value of primitive.kind === "view" || isInPlace ? [] : outputs) {
        const storage = this.handedOut.get(value.storage);
        if (storage) given.set(value, tensorOf({ ...value, storage }));
      }
    }
    return given;
  }

  /** The calls that lead from the held storages to the wanted values. */
  private neededCalls(held: ReadonlyMap<Storage, Storage>): GraphCall[] {
    const values = new Set(this.wanted);
    const storages = new Set([...values].map(({ storage }) => storage));
    const needed: GraphCall[] = [];
    for (const call of this.builder.calls.toReversed()) {
      const { primitive, inputs, outputs, isInPlace } = call;
      const isMissing = ({ storage }: Value): boolean => storages.has(storage) && !held.has(storage);
      const isReplayed = primitive.kind === "view" ? outputs.some((y) => values.has(y)) : outputs.some(isMissing);
      if (primitive.kind === "graph" && primitive.overwrites(call.params).some((i) => isMissing(inputs[i]))) {
        throw misuse("checkpoint")`${primitive.name} wrote to a tensor that the function made. Carry that instead.`;
      }
      if (!isReplayed) continue;
      needed.push(call);
      for (const value of isInPlace ? [...inputs, ...outputs] : inputs) {
        values.add(value);
        storages.add(value.storage);
      }
    }
    return needed.reverse();
  }

  private checkVersions(call: GraphCall, held: ReadonlyMap<Storage, Storage>): void {
    const versions = call.primitive.kind === "view" ? [] : (this.versions.get(call) ?? []);
    const changed = versions.findIndex(
      (version, i) => (held.get(call.inputs[i].storage)?.version ?? version) !== version,
    );
    if (changed < 0) return;
    throw misuse("checkpoint")`a value that the function used (${call.inputs[changed]}) has been changed in place since.
      Change a clone(), or call backward() first.`;
  }
}

// These are made apart from `recipeFor`, so that keeping one keeps no tensor of the first run alive.
const constantly =
  <T>(value: T): (() => T) =>
  () =>
    value;

const valueRecipe =
  (value: Value, variable: Tensor["variable"]): Recipe =>
  (environment) =>
    Object.assign(alias(environment.tensorOf(value), null), { variable });

const boxRecipe =
  (outside: Tensor, parts: readonly [string, (environment: Environment) => unknown][]): Recipe =>
  (environment) =>
    Object.assign(outside, { box: Object.fromEntries(parts.map(([name, make]) => [name, make(environment)])) });

/** Runs `work`, and keeps none of the values that it makes for the backward pass. */
export function rematerialized<T>(work: () => T): T {
  const recording = new Recording();
  const result = withContext({ observer: recording, region: context.region ?? { rematerialized } }, work);
  recording.forget();
  return result;
}
