// Notes all the state that a function uses while it is traced, so that its graph can be run in its place.
import { withContext } from "../context.js";
import { isBuiltin } from "../core/checks.js";
import { placeholder } from "../dispatch/devices.js";
import type { Key } from "../dispatch/key.js";
import { nextTapeId, type TapeNode, Variable } from "../dispatch/tape.js";
import { nextTensorId, Tensor } from "../dispatch/tensor.js";
import type { Watcher } from "../dispatch/tracing.js";
import type { Trace } from "../graph/trace.js";
import { contentsOf, isComposite, isTypedArray } from "./containers.js";
import { holdsData, isAccessor, isState, Place, PlaceMap } from "./fields.js";
import { conditionOf, TracedGradient } from "./gradient-state.js";
import { Guards } from "./guards.js";
import type { Inputs, Substitution } from "./inputs.js";
import { changedPrivateField, usedPrivateField } from "./private-fields.js";
import { Uncompilable } from "./uncompilable.js";

/** Finds an input of the graph, in a call that has these tensors. */
export type Feed = (tensors: readonly Tensor[]) => Tensor;

/** A place that the function has used. */
export interface UsedPlace {
  readonly place: Place;
  /** What it really holds, and what the function found there. */
  readonly original: unknown;
  found: unknown;
  isAssigned: boolean;
}

/** Whether the function has written to a place. */
export const isChanged = ({ place, found, isAssigned }: UsedPlace): boolean => isAssigned || !place.has(found);

/** Comparing more than this in each call could take longer than running the function uncompiled. */
const MOST_ARGUMENT_PARTS = 2 ** 12;

/** The `Watcher` of one trace of a compiled function. */
export class StateWatcher implements Watcher, Substitution {
  readonly guards: Guards;
  /** What the function is given for each of the `inputs`. */
  readonly standIns: Tensor[] = [];
  readonly copies: UsedPlace[] = [];
  /** One for each input that the graph declares. */
  readonly feeds: Feed[] = [];
  readonly places: UsedPlace[] = [];
  readonly gradients = new Map<Variable, TracedGradient>();
  /** Tensors, variables and nodes from these ids on belong to the trace. */
  readonly firstTensorId = nextTensorId();
  readonly firstTapeId = nextTapeId();
  private readonly known = new PlaceMap<UsedPlace>();
  private readonly classes = new Set<unknown>();
  private readonly ignored = new WeakSet<object>();
  /** Each tensor from outside, and each stand-in, with a copy of its fields. */
  private readonly noticed = new Map<Tensor, Tensor>();
  private readonly standInVariables = new Map<Variable, number>();
  private argumentParts = 0;

  /** The `changing` places are those whose tensors are taken as arguments are. */
  constructor(
    private readonly trace: Trace,
    /** The real tensors and containers of this call, which are listed as they are met. */
    readonly inputs: Inputs,
    private readonly changing: PlaceMap<true>,
  ) {
    this.guards = new Guards(changing);
  }

  /** A copy of a tree around stand-ins. */
  take(tree: unknown, signature: Key, pinsParameters: boolean): unknown {
    const first = this.copies.length;
    const copy = this.inputs.add(tree, signature, pinsParameters, this);
    for (const used of this.copies.slice(first)) used.found ??= used.place.get();
    return copy;
  }

  standInFor(x: Tensor): Tensor {
    const index = this.standIns.length;
    const standIn = this.declare(x, argumentFeed(index, false));
    standIn.invalid = x.invalid && this.declare(x.invalid, argumentFeed(index, true));
    if (x.variable) {
      standIn.variable = Object.assign(new Variable(standIn), { isParameter: x.variable.isParameter });
      this.standInVariables.set(standIn.variable, index);
    }
    this.noticed.set(standIn, { ...standIn } as Tensor);
    this.standIns.push(standIn);
    return standIn;
  }

  copied(copy: object, index: number): void {
    this.copies[index] = { place: new Place(copy), original: null, found: null, isAssigned: false };
    this.ignore(copy);
  }

  copyOf(index: number): object {
    return this.copies[index].place.holder;
  }

  meet(leaf: unknown): void {
    if (isComposite(leaf)) this.readArgument(leaf);
  }

  ignore(holder: object): void {
    this.ignored.add(holder);
  }

  /** Whether an object is one from outside whose contents are watched. */
  knows(holder: object): boolean {
    return this.known.get(new Place(holder)) !== undefined;
  }

  /** Finds the real variable for one that the function saw, in a call that has these tensors. */
  finderOf(variable: Variable): (tensors: readonly Tensor[]) => Variable {
    return variableFinder(variable, this.standInVariables.get(variable));
  }

  /** Whether a variable outlives the call. */
  isFromOutside(variable: Variable): boolean {
    return variable.id < this.firstTapeId || this.standInVariables.has(variable);
  }

  notice(x: Tensor): void {
    if (x.id >= this.firstTensorId || this.noticed.has(x)) return;
    this.noticed.set(x, { ...x } as Tensor);
    this.guards.addTensor(x);
  }

  guard(read: () => unknown): void {
    const value = withContext({ watcher: null }, read);
    this.guards.add(isStill(read, value));
  }

  guardField(holder: object, key: PropertyKey, read: (holder: object, key: PropertyKey) => unknown): void {
    if (this.ignored.has(holder) || this.known.get(new Place(holder, key))) return;
    this.guard(read.bind(null, holder, key));
  }

  touchField(holder: object, key: PropertyKey, isRead: boolean): boolean {
    if (this.ignored.has(holder) || isAccessor(holder, key)) return false;
    this.checkClassOf(holder);
    const place = new Place(holder, key);
    if (isRead) this.read(place);
    else (this.known.get(place) ?? this.use(place)).isAssigned = true;
    return true;
  }

  touchGradient(variable: Variable, isRead: boolean): void {
    if (!this.isFromOutside(variable) || this.gradients.has(variable)) return;
    if (variable.node) throw new Uncompilable("it uses the gradient of a result that was computed before the call");
    const find = this.finderOf(variable);
    const condition = isRead ? conditionOf(find(this.inputs.tensors)) : "none";
    if (isRead) this.guards.add(hasCondition(find, condition));
    const before = condition === "none" ? null : this.declare(variable, gradientFeed(find));
    this.gradients.set(variable, new TracedGradient(variable, before, condition === "reached"));
  }

  walk(nodes: readonly TapeNode[]): void {
    if (nodes.some(({ id }) => id < this.firstTapeId)) {
      throw new Uncompilable("its backward pass goes through ops that ran before the call");
    }
  }

  /** Throws if the function has changed what a tensor from outside is, as opposed to the values that it holds. */
  checkTensors(): void {
    for (const [x, { storage, variable, invalid }] of this.noticed) {
      if (x.storage === storage && x.variable === variable && x.invalid === invalid) continue;
      throw new Uncompilable("it changes the requiresGrad, mask, dtype or device of a tensor from outside");
    }
  }

  /** Puts back all that the trace has changed. Call it however the function ends. */
  restore(): void {
    for (const gradient of this.gradients.values()) gradient.restore();
    for (const [x, fields] of this.noticed) Object.assign(x, fields);
    for (const { place, original } of this.places) if (!place.has(original)) place.set(original);
  }

  private checkClassOf(holder: object): void {
    if (this.classes.has(holder.constructor)) return;
    this.classes.add(holder.constructor);
    const field = changedPrivateField(holder);
    if (field) throw new Uncompilable(`${holder.constructor.name} changes ${field}, which only it can see`);
  }

  private checkInstance(holder: object): void {
    if (isBuiltin(holder, WeakMap) || isBuiltin(holder, WeakSet)) {
      throw new Uncompilable(`it uses a ${holder.constructor.name}, whose contents cannot be seen`);
    }
    this.checkClassOf(holder);
  }

  private declare(like: Pick<Tensor, "shape" | "dtype" | "device">, feed: Feed): Tensor {
    const [standIn] = this.trace.standInsFor([placeholder(like, like.device)]);
    this.trace.lasting.add(standIn.storage);
    this.feeds.push(feed);
    return standIn;
  }

  private use(place: Place): UsedPlace {
    const original = place.get();
    const used = { place, original, found: original, isAssigned: false };
    this.known.set(place, used);
    this.places.push(used);
    return used;
  }

  /** Unlike a model's fields, all that is inside an instance among the arguments counts. */
  private readArgument(value: object): void {
    if (this.knows(value)) return;
    const field = usedPrivateField(value);
    if (field) throw new Uncompilable(`it is given a ${value.constructor.name} that hides ${field}`);
    this.argumentParts += isTypedArray(value) ? value.length : contentsOf(value).length;
    if (this.argumentParts > MOST_ARGUMENT_PARTS) throw new Uncompilable("it is given an object too large to watch");
    this.read(new Place(value), true);
  }

  private read(place: Place, isArgument = false): void {
    if (this.ignored.has(place.holder) || this.known.get(place)) return;
    if (place.isContents) this.checkInstance(place.holder);
    const used = this.use(place);
    const { original } = used;
    if (this.changing.get(place) && holdsData(original)) {
      const signature: Key = [];
      this.guards.addChanging(place, signature);
      place.set(this.take(original, signature, true));
      used.found = place.get();
      return;
    }
    this.guards.addPlace(place, original);
    for (const part of place.isContents ? (original as unknown[]) : [original]) {
      if (part instanceof Tensor) this.notice(part);
      else if (isArgument && (isComposite(part) || isTypedArray(part))) this.readArgument(part);
      else if (isState(part)) this.read(new Place(part));
    }
  }
}

// These are made apart from the watcher, so that a trace that is kept does not keep the tensors of its first call.
const variableFinder =
  (variable: Variable, index: number | undefined) =>
  (tensors: readonly Tensor[]): Variable =>
    index === undefined ? variable : (tensors[index].variable as Variable);

const isStill = (read: () => unknown, value: unknown) => (): boolean => Object.is(read(), value);

const hasCondition =
  (find: (tensors: readonly Tensor[]) => Variable, condition: string) =>
  (tensors: readonly Tensor[]): boolean =>
    conditionOf(find(tensors)) === condition;

const gradientFeed =
  (find: (tensors: readonly Tensor[]) => Variable): Feed =>
  (tensors) =>
    find(tensors).gradient as Tensor;

const argumentFeed =
  (index: number, isMask: boolean): Feed =>
  (tensors) =>
    isMask ? (tensors[index].invalid as Tensor) : tensors[index];
