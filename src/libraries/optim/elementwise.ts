// The built-in optimizers. Each gives a rule for one element, which runs as one kernel for each parameter.
import { reachedGradient } from "../../autodiff/gradients.js";
import { context, withContext } from "../../context.js";
import { checkNumber, checkOptions } from "../../core/checks.js";
import { realOf } from "../../core/dtype.js";
import { misuse } from "../../core/errors.js";
import { range } from "../../core/shape.js";
import { unrecorded } from "../../dispatch/no-grad.js";
import type { Tensor } from "../../dispatch/tensor.js";
import { NO_SCALARS } from "../../formulas/mapping.js";
import { variableOf } from "../../ops/gradients.js";
import { workingDtype } from "../../ops/operands.js";
import { liveNumbers } from "../../primitives/effects.js";
import { mapInto } from "../../primitives/in-place.js";
import { reshape } from "../../primitives/layout.js";
import { narrow } from "../../primitives/slices.js";
import { formulaOf, type Method, type Settings } from "./method.js";
import { defined, Optimizer, type ParamGroup, type ParamsOrGroups, STATE } from "./optimizer.js";

/** The numbers of a step as 0-d tensors for a parameter, so that a new rate needs no new kernel, plan or trace. */
function asOperands(x: Tensor, count: number, compute: () => readonly number[]): Tensor[] {
  const numbers = liveNumbers(realOf(workingDtype(x.dtype)), x.device, count, compute);
  return range(count).map((i) => reshape(narrow(numbers, 0, i, 1), []));
}

/** An optimizer that updates each entry of a parameter by itself. */
export abstract class ElementwiseOptimizer<S extends Settings> extends Optimizer<S> {
  readonly #method: Method<S>;

  /** @internal */
  protected constructor(method: Method<S>, params: ParamsOrGroups<S>, options?: Partial<S>) {
    const { op, defaults } = method;
    const names = Object.keys(defaults) as (keyof S & string)[];
    super(params, { ...defaults, ...defined(checkOptions<Partial<S>>(op, options, names)) }, method);
    this.#method = method;
  }

  /** Updates each parameter that a backward pass has reached. Its masked entries stay as they are. */
  step(): void;
  /** @internal */
  step(closure?: unknown): void;
  step(closure?: unknown): void {
    if (typeof closure === "function") {
      throw misuse("step")`it takes no function. Call backward() first, or use minimize().`;
    }
    // A compiled step reads the settings as it runs, and so does not depend on their values.
    const settings = withContext({ watcher: null }, () => this.groups.map((group) => this.#settingsOf(group)));
    unrecorded(() => {
      for (const [i, group] of this.groups.entries()) this.#stepGroup(group, settings[i]);
    });
  }

  #settingsOf(group: ParamGroup<S>): S {
    const settings = { ...group };
    this.#method.check(settings);
    settings.lr *= checkNumber(this.#method.op, "lrScale", settings.lrScale ?? 1, 0, Number.MAX_VALUE);
    return settings;
  }

  #stepGroup(group: ParamGroup<S>, settings: S): void {
    const method = this.#method;
    const [names, count] = [method.buffersOf(settings), method.numbersFor(settings, 1).length];
    const shared = new Map<string, Tensor[]>();
    context.watcher?.guard(() => method.variantOf(group));
    for (const x of group.params) {
      const variable = variableOf(x);
      const gradient = variable && reachedGradient(variable);
      if (!gradient) continue;
      const state = this[STATE](x, names);
      let numbers: Tensor[];
      if (context.tracer)
        numbers = asOperands(x, count, () => method.numbersFor(this.#settingsOf(group), ++state.step));
      else {
        const key = `${++state.step} ${x.dtype} ${x.device}`;
        numbers = shared.get(key) ?? asOperands(x, count, () => method.numbersFor(settings, state.step));
        shared.set(key, numbers);
      }
      const targets = [x, ...names.map((name) => state.buffers.get(name) as Tensor)];
      const inputs = [gradient, ...targets, ...(x.invalid ? [x.invalid] : []), ...numbers];
      mapInto({ formula: formulaOf(method, settings, x), scalars: NO_SCALARS }, inputs, targets);
    }
  }
}
