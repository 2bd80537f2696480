// What all optimizers share: groups of parameters with settings, and state that is saved with them.
import { Uncompilable } from "../../compile/uncompilable.js";
import { Watched, watched } from "../../compile/watched.js";
import { context } from "../../context.js";
import { checkInteger, checkNumber, checkOptions, isPlainObject } from "../../core/checks.js";
import { misuse, quote } from "../../core/errors.js";
import type { Spec } from "../../core/shape.js";
import { Tensor } from "../../dispatch/tensor.js";
import { isInBody, lastingTensor } from "../../dispatch/tracing.js";
import { zeroGrad } from "../../ops/gradients.js";
import "../../ops/methods.js";
import { checkIsState, checkState, copyAll, type StateDict, snapshot } from "../../ops/state.js";
import { to } from "../../ops/transfer.js";
import { getData } from "../../ops/values.js";
import { liveNumbers } from "../../primitives/effects.js";
import { reshape } from "../../primitives/layout.js";
import { cast, fill } from "../../primitives/map.js";
import { type Settings, type SettingValue, settingOf } from "./method.js";
import { checkParameters } from "./parameters.js";

/** What a group has besides its optimizer's settings. */
interface GroupExtras {
  /** Multiplies the group's `lr`, so that one schedule can serve groups that learn at different rates. */
  lrScale?: number;
}

/** Some parameters with settings of their own. */
export type ParamGroup<S> = S & GroupExtras & { params: Tensor[] };

/** What an optimizer takes: parameters, or groups of them that override some options. */
export type ParamsOrGroups<S> = Iterable<Tensor> | Iterable<Partial<S> & GroupExtras & { params: Iterable<Tensor> }>;

/** What is remembered of a parameter. */
export interface State {
  step: number;
  readonly buffers: Map<string, Tensor>;
}

/** What a built-in optimizer knows of its settings. */
export interface Conventions<S> {
  readonly op: string;
  /** Throws for settings that are out of range. */
  check(settings: S): void;
  /** The names of the buffers that each parameter has. */
  buffersOf(settings: S): readonly string[];
}

/** The key of the method that gives a parameter's state. */
export const STATE: unique symbol = /* @__PURE__ */ Symbol("state");

/** The layout of `stateDict`, which is saved with it. */
const FORMAT = 1;

/** In a compiled function, the value is that of each run. */
function asNumbers(read: () => SettingValue): Tensor {
  const [numbers, value] = [(): number[] => [read()].flat().map(Number), read()];
  return reshape(liveNumbers("float64", "cpu", numbers().length, numbers), Array.isArray(value) ? [value.length] : []);
}

const isNumeric = (value: unknown): boolean =>
  [value].flat().every((part) => ["number", "boolean"].includes(typeof part));

function refuseInBody(op: string, setting: PropertyKey): void {
  if (!isInBody()) return;
  throw misuse(op)`${String(setting)} cannot be assigned inside a loop or a branch. Do that outside.`;
}

/** The options that have a value. */
export const defined = <T extends object>(options: T): T =>
  Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined)) as T;

/**
 * Updates parameters from their gradients. A subclass gives its settings to `super`, and writes `step`.
 * @example
 * class SignDescent extends optim.Optimizer {
 *   step() {
 *     for (const group of this.groups)
 *       for (const p of group.params) pb.noGrad(() => p.set(p.sub(p.grad!.sign().mul(this.rateOf(group)))));
 *   }
 * }
 * const optimizer = new SignDescent(model.parameters(), { lr: 0.01 });
 */
export abstract class Optimizer<S extends Settings = Settings> extends Watched {
  /** Their settings may be changed between steps. */
  readonly groups: ParamGroup<S>[];
  readonly #names: readonly string[];
  readonly #conventions: Conventions<S> | undefined;
  readonly #states = new Map<Tensor, State>();

  /** Each group starts from `settings`, which must have an `lr`. */
  constructor(params: ParamsOrGroups<S>, settings: S);
  /** @internal */
  constructor(params: ParamsOrGroups<S>, settings: S, conventions: Conventions<S>);
  constructor(params: ParamsOrGroups<S>, settings: S, conventions?: Conventions<S>) {
    super();
    const op = conventions?.op ?? new.target.name;
    // A graph would keep its state from run to run.
    if (context.watcher) throw new Uncompilable("it makes an optimizer");
    if (context.tracer) throw misuse(op)`it cannot be made in the body of a loop or a branch. Make it outside.`;
    if (!isPlainObject(settings)) throw misuse(op)`expected settings such as { lr: 0.01 }, got ${quote(settings)}`;
    const names = Object.keys(settings) as (keyof S & string)[];
    const given = params instanceof Tensor || !params?.[Symbol.iterator] ? params : [...params];
    const groups = Array.isArray(given) && given.some(isPlainObject) ? given : [{ params: given }];
    const seen = new Set<Tensor>();
    this.#names = names.filter((name) => isNumeric(settings[name]));
    this.#conventions = conventions;
    this.groups = groups.map((group) => {
      const own = defined(checkOptions(op, group as ParamGroup<S>, [...names, "params", "lrScale"]));
      const checked = this.#checked({ ...settings, ...own, params: checkParameters(op, own.params, seen) });
      return watched(checked, (key) => refuseInBody(op, key));
    });
    if (seen.size === 0) throw misuse(op)`there are no parameters to optimize`;
  }

  /** The learning rate of the first group. Assigning sets that of every group. */
  get lr(): number {
    return this.groups[0].lr;
  }

  set lr(lr: number) {
    checkNumber(this.#conventions?.op ?? this.constructor.name, "lr", lr, 0, Number.MAX_VALUE);
    for (const group of this.groups) group.lr = lr;
  }

  /** Resets the gradient of every parameter. */
  zeroGrad(): void {
    for (const { params } of this.groups) for (const x of params) zeroGrad(x);
  }

  /** Updates the parameters from their gradients. */
  abstract step(): void;

  /** Copies of the settings of every group, and of the step count and buffers of every parameter. */
  stateDict(): StateDict {
    const dict = this.#settingsDict(this.groups);
    for (const { x, prefix, names } of this.#entries(this.groups, (x) => [...this[STATE](x).buffers.keys()])) {
      dict[`${prefix}step`] = asNumbers(() => this[STATE](x).step);
      for (const name of names) dict[prefix + name] = snapshot(this.#bufferOf(x, name));
    }
    return dict;
  }

  /** Copies in what `stateDict` gave, settings included. If anything does not fit, it throws and changes nothing. */
  loadStateDict(dict: Readonly<StateDict>): this {
    checkIsState(dict);
    const read = (key: string, like: SettingValue): SettingValue => {
      if (!(dict[key] instanceof Tensor)) return like;
      const numbers = [...getData(dict[key], { dtype: "float64" })];
      return Array.isArray(like) ? numbers : typeof like === "boolean" ? numbers[0] !== 0 : numbers[0];
    };
    if (read("format", FORMAT) !== FORMAT) {
      throw misuse("loadStateDict")`the state has format ${read("format", FORMAT)}, which needs a later release`;
    }
    const settings = this.groups.map((group, i): ParamGroup<S> => {
      const saved = this.#names.map((name) => [name, read(`groups.${i}.${name}`, settingOf(group, name))]);
      const scale = `groups.${i}.lrScale`;
      return { ...group, ...Object.fromEntries(saved), lrScale: scale in dict ? read(scale, 1) : undefined };
    });
    const savedNames = (_: Tensor, prefix: string): string[] =>
      Object.keys(dict).flatMap((key) =>
        key.startsWith(prefix) && key !== `${prefix}step` ? key.slice(prefix.length) : [],
      );
    const entries = this.#entries(settings, savedNames);
    const expected = new Map<string, Spec>(Object.entries(this.#settingsDict(settings)));
    for (const { x, prefix, names } of entries) {
      expected.set(`${prefix}step`, { shape: [], dtype: "float64" });
      for (const name of names) expected.set(prefix + name, x);
    }
    checkState(dict, expected);
    for (const own of settings) this.#checked(own);
    const steps = entries.map(({ prefix }) =>
      checkInteger("loadStateDict", `${prefix}step`, read(`${prefix}step`, 0), 0),
    );
    copyAll(
      entries.flatMap(({ x, prefix, names }) =>
        names.map((name) => [dict[prefix + name], this.#bufferOf(x, name)] as const),
      ),
    );
    for (const [i, { x, names }] of entries.entries()) {
      const state = this[STATE](x);
      state.step = steps[i];
      for (const [name, buffer] of state.buffers) if (!names.includes(name)) buffer.set(0);
    }
    for (const [i, group] of this.groups.entries()) Object.assign(group, defined(settings[i]));
    return this;
  }

  /** A group's learning rate, times its `lrScale`. */
  protected rateOf(group: ParamGroup<S>): number {
    return group.lr * (group.lrScale ?? 1);
  }

  /** A tensor like a parameter, zeros at first, to update with `set`. It is saved, and follows the parameter's dtype. */
  protected bufferFor(param: Tensor, name: string): Tensor {
    return this.#bufferOf(param, name);
  }

  /** @internal */
  [STATE](x: Tensor, bufferNames: readonly string[] = []): State {
    const state = this.#states.get(x) ?? { step: 0, buffers: new Map<string, Tensor>() };
    this.#states.set(x, state);
    for (const name of bufferNames) {
      const old = state.buffers.get(name);
      if (old?.dtype === x.dtype && old.device === x.device) continue;
      state.buffers.set(
        name,
        lastingTensor(() => (old ? to(cast(old, x.dtype), x.device) : fill(x, 0, x.device))),
      );
    }
    return state;
  }

  #bufferOf(x: Tensor, name: string): Tensor {
    return this[STATE](x, [name]).buffers.get(name) as Tensor;
  }

  #checked(group: ParamGroup<S>): ParamGroup<S> {
    const op = this.#conventions?.op ?? this.constructor.name;
    checkNumber(op, "lr", group.lr, 0, Number.MAX_VALUE);
    checkNumber(op, "lrScale", group.lrScale ?? 1, 0, Number.MAX_VALUE);
    this.#conventions?.check(group);
    return group;
  }

  /** Each parameter with the start of its keys, and the names of its buffers. `otherwise` gives those of a subclass. */
  #entries(
    groups: readonly ParamGroup<S>[],
    otherwise: (x: Tensor, prefix: string) => readonly string[],
  ): { x: Tensor; prefix: string; names: readonly string[] }[] {
    const all = groups.flatMap((group) => group.params.map((x) => ({ x, group })));
    return all.map(({ x, group }, i) => {
      const prefix = `state.${i}.`;
      return { x, prefix, names: this.#conventions?.buffersOf(group) ?? otherwise(x, prefix) };
    });
  }

  #settingsDict(groups: readonly ParamGroup<S>[]): StateDict {
    const dict: StateDict = { format: asNumbers(() => FORMAT) };
    for (const [i, group] of groups.entries()) {
      for (const name of group.lrScale === undefined ? this.#names : [...this.#names, "lrScale"]) {
        dict[`groups.${i}.${name}`] = asNumbers(() => settingOf(group, name));
      }
    }
    return dict;
  }
}
