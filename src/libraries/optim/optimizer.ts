// What the optimizers share. Each gives a rule for one element, which runs as one kernel for each parameter.

import { reachedGradient } from "../../autodiff/gradients.js";
import { context } from "../../context.js";
import { checkInteger, checkOptions, isPlainObject } from "../../core/checks.js";
import { realOf } from "../../core/dtype.js";
import { misuse } from "../../core/errors.js";
import { range, type Spec } from "../../core/shape.js";
import { fromArray, liveNumbers } from "../../dispatch/devices.js";
import { unrecorded } from "../../dispatch/no-grad.js";
import { Tensor } from "../../dispatch/tensor.js";
import { eachRun, lastingTensor } from "../../dispatch/tracing.js";
import { variableOf, zeroGrad } from "../../ops/gradients.js";
import "../../ops/methods.js";
import { workingDtype } from "../../ops/operands.js";
import { checkIsState, checkState, copyAll, type StateDict, snapshot } from "../../ops/state.js";
import { to } from "../../ops/transfer.js";
import { getData } from "../../ops/values.js";
import { reshape } from "../../primitives/layout.js";
import { cast, fill, mapInto } from "../../primitives/map.js";
import { narrow } from "../../primitives/slices.js";
import { formulaOf, type Method, type Settings, type SettingValue, settingOf } from "./method.js";
import { checkParameters } from "./parameters.js";

/** Some parameters with settings of their own. */
export type ParamGroup<S> = S & { params: Tensor[] };

/** What an optimizer takes: parameters, or groups of them that override some options. */
export type ParamsOrGroups<S> = Iterable<Tensor> | Iterable<Partial<S> & { params: Iterable<Tensor> }>;

interface State {
  step: number;
  readonly buffers: Map<string, Tensor>;
}

/** The layout of `stateDict`, which is saved with it. */
const FORMAT = 1;

const asNumbers = (value: SettingValue): Tensor =>
  fromArray(Float64Array.from([value].flat(), Number), "float64", Array.isArray(value) ? [value.length] : []);

const defined = <T extends object>(options: T): T =>
  Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined)) as T;

/** Updates parameters from their gradients. */
export abstract class Optimizer<S extends Settings = Settings> {
  /** Their settings may be changed between steps. */
  readonly groups: ParamGroup<S>[];
  readonly #method: Method<S>;
  readonly #states = new Map<Tensor, State>();

  /** @internal */
  protected constructor(method: Method<S>, params: ParamsOrGroups<S>, options?: Partial<S>) {
    const { op, defaults } = method;
    const names = Object.keys(defaults) as (keyof S & string)[];
    const common = { ...defaults, ...defined(checkOptions<Partial<S>>(op, options, names)) };
    const given = params instanceof Tensor || !params?.[Symbol.iterator] ? params : [...params];
    const groups = Array.isArray(given) && given.some(isPlainObject) ? given : [{ params: given }];
    const seen = new Set<Tensor>();
    this.groups = groups.map((group) => {
      const own = defined(checkOptions(op, group as ParamGroup<S>, [...names, "params"]));
      const settings = { ...common, ...own, params: checkParameters(op, own.params, seen) } as ParamGroup<S>;
      method.check(settings);
      return settings;
    });
    if (seen.size === 0) throw misuse(op)`there are no parameters to optimize`;
    this.#method = method;
  }

  /** The learning rate of the first group. Assigning sets that of every group. */
  get lr(): number {
    return this.groups[0].lr;
  }

  set lr(lr: number) {
    this.#method.check({ ...this.groups[0], lr });
    eachRun(() => {
      for (const group of this.groups) group.lr = lr;
    });
  }

  /** Resets the gradient of every parameter. */
  zeroGrad(): void {
    for (const { params } of this.groups) for (const x of params) zeroGrad(x);
  }

  /** Updates each parameter that a backward pass has reached. Its masked entries stay as they are. */
  step(): void;
  /** @internal */
  step(closure?: unknown): void;
  step(closure?: unknown): void {
    if (typeof closure === "function")
      throw misuse("step")`it takes no function. Call backward() first, or use minimize().`;
    for (const group of this.groups) this.#method.check(group);
    unrecorded(() => {
      for (const group of this.groups) {
        context.tracer?.guard(() => this.#method.variantOf(group));
        for (const x of group.params) {
          const variable = variableOf(x);
          const gradient = variable && reachedGradient(variable);
          if (gradient) this.#update(group, x, gradient);
        }
      }
    });
  }

  #update(group: ParamGroup<S>, x: Tensor, gradient: Tensor): void {
    const [method, state] = [this.#method, this.#stateOf(x)];
    const targets = [x, ...method.buffersOf(group).map((name) => this.#bufferOf(x, name))];
    const inputs = [gradient, ...targets, ...(x.invalid ? [x.invalid] : [])];
    const numbers = (): number[] => method.numbersFor(group, state.step + 1);
    const isLive = context.tracer !== null;
    const formula = formulaOf(method, group, x, isLive);
    if (isLive) {
      const count = numbers().length;
      const live = liveNumbers(realOf(workingDtype(x.dtype)), x.device, count, numbers);
      inputs.push(...range(count).map((i) => reshape(narrow(live, 0, i, 1), [])));
    }
    mapInto({ formula, scalars: isLive ? [] : numbers() }, inputs, targets);
    eachRun(() => {
      state.step++;
      return () => state.step--;
    });
  }

  #stateOf(x: Tensor): State {
    const state = this.#states.get(x) ?? { step: 0, buffers: new Map() };
    this.#states.set(x, state);
    return state;
  }

  /** It starts as zeros, and follows its parameter to another dtype or device. */
  #bufferOf(x: Tensor, name: string): Tensor {
    const { buffers } = this.#stateOf(x);
    let buffer = buffers.get(name);
    if (buffer?.dtype !== x.dtype || buffer.device !== x.device) {
      const old = buffer;
      buffer = lastingTensor(() => (old ? to(cast(old, x.dtype), x.device) : fill(x, 0, x.device)));
      buffers.set(name, buffer);
    }
    return buffer;
  }

  /** Each parameter with the start of its keys, and the names of its buffers under these settings. */
  #entries(settings: readonly S[]): { x: Tensor; prefix: string; names: readonly string[] }[] {
    const all = this.groups.flatMap(({ params }, i) =>
      params.map((x) => ({ x, names: this.#method.buffersOf(settings[i]) })),
    );
    return all.map((entry, i) => ({ ...entry, prefix: `state.${i}.` }));
  }

  #settingsDict(): StateDict {
    const dict: StateDict = { format: asNumbers(FORMAT) };
    for (const [i, group] of this.groups.entries()) {
      for (const name of Object.keys(this.#method.defaults))
        dict[`groups.${i}.${name}`] = asNumbers(settingOf(group, name));
    }
    return dict;
  }

  /** Copies of the settings of every group, and of the step count and buffers of every parameter. */
  stateDict(): StateDict {
    const dict = this.#settingsDict();
    for (const { x, prefix, names } of this.#entries(this.groups)) {
      dict[`${prefix}step`] = asNumbers(this.#stateOf(x).step);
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
    const settings = this.groups.map((group, i) =>
      Object.fromEntries(
        Object.keys(this.#method.defaults).map((name) => [name, read(`groups.${i}.${name}`, settingOf(group, name))]),
      ),
    ) as unknown as S[];
    const entries = this.#entries(settings);
    const expected = new Map<string, Spec>(Object.entries(this.#settingsDict()));
    for (const { x, prefix, names } of entries) {
      expected.set(`${prefix}step`, { shape: [], dtype: "float64" });
      for (const name of names) expected.set(prefix + name, x);
    }
    checkState(dict, expected);
    for (const own of settings) this.#method.check(own);
    const steps = entries.map(({ prefix }) =>
      checkInteger("loadStateDict", `${prefix}step`, read(`${prefix}step`, 0), 0),
    );
    copyAll(
      entries.flatMap(({ x, prefix, names }) =>
        names.map((name) => [dict[prefix + name], this.#bufferOf(x, name)] as const),
      ),
    );
    for (const [i, { x }] of entries.entries()) this.#stateOf(x).step = steps[i];
    for (const [i, group] of this.groups.entries()) Object.assign(group, settings[i]);
    return this;
  }
}
