// What a traced function returns and what it leaves in fields and gradients, as recipes over its graph's outputs.
import { NO_ARRAY } from "../core/storage.js";
import type { Variable } from "../dispatch/tape.js";
import { Tensor } from "../dispatch/tensor.js";
import type { Value } from "../graph/graph.js";
import type { Trace } from "../graph/trace.js";
import { stopGradient } from "../primitives/layout.js";
import { contentsOf, holds, isContainer, makerOf, refill } from "./containers.js";
import { Place } from "./fields.js";
import { gradientWriter } from "./gradient-state.js";
import { Histories, type HistoryMaker } from "./histories.js";
import { isCopyable } from "./private-fields.js";
import { Uncompilable } from "./uncompilable.js";
import { isWatchedObject } from "./watched.js";
import { isChanged, type StateWatcher, type UsedPlace } from "./watcher.js";

/** One call of a compiled function, after its graph has run. */
export interface Run {
  readonly tensors: readonly Tensor[];
  readonly containers: readonly object[];
  readonly outputs: readonly Tensor[];
  /** The containers and results that have been made for this call, so that each is made once. */
  readonly made: Map<object, unknown>;
}

/** Gives the real counterpart of something that the function made, or does what the function did. */
export type Recipe<T = unknown> = (run: Run) => T;

/** What a value is needed for. */
interface Use {
  /** Whether the function has ended, so that its tensors get their histories too. */
  readonly isFinal: boolean;
  /** A new instance in a field would have the next call traced again. */
  readonly mayCopyInstances: boolean;
}

/** Collects the outputs of a graph. */
export class Outputs {
  readonly values: Value[] = [];
  /** Whether a backward pass from a result may need the graph's own. */
  isDifferentiable = false;
  private readonly histories: Histories;
  private readonly results = new Map<Tensor, Recipe<Tensor>>();
  private readonly indices = new Map<Value, Map<unknown, number>>();

  constructor(
    private readonly trace: Trace,
    private readonly watcher: StateWatcher,
  ) {
    this.histories = new Histories(watcher);
  }

  /** The recipe for what the function has returned. */
  returning(value: unknown): Recipe {
    return this.recipeFor(value, { isFinal: true, mayCopyInstances: true });
  }

  /** The recipe for a value as it is now. */
  private recipeFor(value: unknown, use: Use, open = new Map<object, Recipe>()): Recipe {
    if (value instanceof Tensor) return this.tensorRecipe(value, use.isFinal);
    if (typeof value !== "object" || value === null || this.watcher.knows(value)) return constantly(value);
    const index = this.watcher.copies.findIndex(({ place }) => place.holder === value);
    if (index >= 0) return givenContainer(index);
    if (!isContainer(value)) {
      if (!holds(value, (part) => part instanceof Tensor && this.isTraced(part))) return constantly(value);
      if (!use.mayCopyInstances || isWatchedObject(value) || !isCopyable(value)) {
        throw new Uncompilable(`it returns or keeps a new ${(value as object).constructor.name} that holds tensors`);
      }
    }
    const known = open.get(value);
    if (known) return known;
    const parts: Recipe[] = [];
    const recipe = newContainer(makerOf(value), parts);
    open.set(value, recipe);
    for (const part of contentsOf(value)) parts.push(this.recipeFor(part, use, open));
    return recipe;
  }

  /** What the function has done so far to fields, containers and gradients. */
  writes(isFinal: boolean): Recipe<void>[] {
    const { places, copies, gradients } = this.watcher;
    const contents = ({ place }: UsedPlace): Recipe =>
      this.recipeFor(place.get(), { isFinal, mayCopyInstances: false });
    return [
      ...places.filter(isChanged).map((used) => placeWrite(used.place, contents(used))),
      ...copies.flatMap((used, index) => (isChanged(used) ? containerWrite(index, contents(used)) : [])),
      ...[...gradients.values()].map(({ variable, before }) => {
        const isInPlace = before !== null && variable.gradient === before;
        const made = isInPlace ? null : this.gradientOutput(variable);
        return gradientWrite(this.watcher.finderOf(variable), gradientWriter(variable, isInPlace), made);
      }),
    ];
  }

  /** Throws if the results have histories that no graph can stand for. */
  checkHistories(): void {
    this.histories.checkLeaves([...this.results.keys()].flatMap(({ variable }) => variable ?? []));
  }

  private isTraced(x: Tensor): boolean {
    const isOwn =
      x.id >= this.watcher.firstTensorId && (!this.trace.lasting.has(x.storage) || x.storage.array === NO_ARRAY);
    return isOwn || (x.invalid !== null && this.isTraced(x.invalid));
  }

  /** The number of the output that gives a tensor. Two uses of one value get memory of their own. */
  private outputFor(x: Tensor, use: unknown): number {
    const value = this.trace.valueOf(x);
    const uses = this.indices.get(value) ?? new Map<unknown, number>();
    if (!uses.has(use)) this.indices.set(value, uses.set(use, this.values.push(value) - 1));
    return uses.get(use) as number;
  }

  private gradientOutput(variable: Variable): number | null {
    return variable.gradient && this.outputFor(variable.gradient, variable);
  }

  private tensorRecipe(x: Tensor, isFinal: boolean): Recipe<Tensor> {
    const index = this.watcher.standIns.indexOf(x);
    if (index >= 0) return givenTensor(index);
    if (!this.isTraced(x)) return constantly(x);
    const mask = x.invalid && this.outputFor(x.invalid, x);
    if (!isFinal) return result({ output: this.outputFor(x, x), mask, name: x.name });
    const { variable } = x;
    const history = variable && this.histories.substituteFor(variable);
    const isMadeHere = variable !== null && !this.watcher.isFromOutside(variable);
    const recipe =
      this.results.get(x) ??
      result({
        output: this.outputFor(history ? stopGradient(x) : x, x),
        mask,
        name: x.name,
        history,
        retainsGradient: variable?.retainsGradient,
        gradient: isMadeHere ? [gradientWriter(variable, false), this.gradientOutput(variable)] : undefined,
      });
    this.isDifferentiable ||= variable !== null && !history;
    this.results.set(x, recipe);
    return recipe;
  }
}

// These are made apart from the class, so that a recipe keeps nothing of the trace alive.
const constantly =
  <T>(value: T): Recipe<T> =>
  () =>
    value;
const givenTensor =
  (index: number): Recipe<Tensor> =>
  (run) =>
    run.tensors[index];
const givenContainer =
  (index: number): Recipe =>
  (run) =>
    run.containers[index];
const placeWrite =
  (place: Place, value: Recipe): Recipe<void> =>
  (run) =>
    place.set(value(run));
const containerWrite =
  (index: number, contents: Recipe): Recipe<void> =>
  (run) =>
    new Place(run.containers[index]).set(contents(run));

function newContainer(make: () => object, parts: readonly Recipe[]): Recipe {
  return (run) => {
    if (run.made.has(parts)) return run.made.get(parts);
    const container = make();
    run.made.set(parts, container);
    return refill(
      container,
      parts.map((part) => part(run)),
    );
  };
}

type GradientWriter = ReturnType<typeof gradientWriter>;

function gradientWrite(
  find: (tensors: readonly Tensor[]) => Variable,
  write: GradientWriter,
  output: number | null,
): Recipe<void> {
  return (run) => write(find(run.tensors), output === null ? null : run.outputs[output]);
}

interface ResultParts {
  readonly output: number;
  readonly mask: number | null;
  readonly name: string | null;
  readonly history?: HistoryMaker | null;
  readonly retainsGradient?: boolean;
  readonly gradient?: readonly [write: GradientWriter, output: number | null];
}

function result(parts: ResultParts): Recipe<Tensor> {
  const { output, mask, name, history, retainsGradient, gradient } = parts;
  return (run) => {
    const y = run.outputs[output];
    if (run.made.has(parts)) return y;
    run.made.set(parts, y);
    if (mask !== null) y.invalid = run.outputs[mask];
    if (history && !y.box) y.variable = history(y, run.tensors);
    if (name !== null) y.name = name;
    if (y.variable && retainsGradient) y.variable.retainsGradient = true;
    if (y.variable && gradient) gradient[0](y.variable, gradient[1] === null ? null : run.outputs[gradient[1]]);
    return y;
  };
}
