import { realOf } from "../../core/dtype.js";
import type { Tensor } from "../../dispatch/tensor.js";
import { fromParts, partsOf, type Value } from "../../formulas/complex.js";
import type { Expr } from "../../formulas/expr.js";
import { defineFormula, type Formula } from "../../formulas/formula.js";
import { workingDtype } from "../../ops/operands.js";

/** The options of an optimizer, each with a value. */
export interface Settings {
  lr: number;
}

/** The value of one of them. */
export type SettingValue = number | boolean | readonly number[];

/** A setting by its name. */
export const settingOf = (settings: Settings, name: string): SettingValue => Reflect.get(settings, name);

/** An optimizer's rule for one real number. */
export interface Method<S extends Settings> {
  readonly op: string;
  readonly defaults: S;
  /** Throws for settings that are out of range. */
  check(settings: S): void;
  /** The names of the buffers that each parameter has, which are PyTorch's. */
  buffersOf(settings: S): readonly string[];
  /** Spells out all that `update` takes from the settings. */
  variantOf(settings: S): string;
  /** The numbers that may change from step to step. The first step is 1. */
  numbersFor(settings: S, step: number): number[];
  /** The next value of the parameter, and then of each buffer. */
  update(settings: S, gradient: Expr, values: readonly Expr[], numbers: readonly Expr[]): Expr[];
}

const formulas = new Map<string, Formula>();

/**
 * The update of a parameter. Its inputs are the gradient, the parameter, its buffers and any mask.
 * The method's numbers follow those.
 */
export function formulaOf<S extends Settings>(method: Method<S>, settings: S, param: Tensor): Formula {
  const { dtype, invalid } = param;
  const key = `${method.op} ${method.variantOf(settings)} ${dtype} ${invalid === null}`;
  const known = formulas.get(key);
  if (known) return known;
  const working = realOf(workingDtype(dtype));
  const count = 1 + method.buffersOf(settings).length;
  const numberDtypes = method.numbersFor(settings, 1).map(() => working);
  const dtypes = [...Array(1 + count).fill(dtype), ...(invalid ? ["bool"] : []), ...numberDtypes];
  const formula = defineFormula(method.op, dtypes, (gradient: Value, ...rest: Value[]) => {
    const values = rest.slice(0, count);
    const mask = invalid && (rest[count] as Expr);
    const numbers = rest.slice(-numberDtypes.length) as Expr[];
    // As in PyTorch, the two parts of a complex number are two real parameters.
    const updated = partsOf(gradient).map((slope, part) => {
      const old = values.map((value) => partsOf(value)[part].cast(working));
      return method
        .update(settings, slope.cast(working), old, numbers)
        .map((next, i) => (mask ? mask.select(old[i], next) : next));
    });
    return values.map((_, i) => fromParts(dtype, (part) => updated[part][i].cast(realOf(dtype))));
  });
  formulas.set(key, formula);
  return formula;
}
