// Matching a state dict with the tensors of a module.
import { context } from "../../context.js";
import { checkFlag, checkOptions } from "../../core/checks.js";
import { misuse } from "../../core/errors.js";
import { isWhole } from "../../core/view.js";
import type { Tensor } from "../../dispatch/tensor.js";
import { hasHistory } from "../../ops/gradients.js";
import { checkIsState, checkState, copyAll, fits, type StateDict } from "../../ops/state.js";
import { tensorsOf } from "./members.js";
import { roleOf } from "./parameter.js";

/** The keys by which a state dict differs from a module. */
export interface StateDifference {
  /** The module has them, and the dict has neither them nor a key that is tied to them. */
  missing: string[];
  /** Only the dict has them. */
  unexpected: string[];
  /** Both have them, but the dict's value does not fit. */
  misshapen: string[];
}

/** The options of `loadStateDict`. */
export interface LoadOptions {
  /** With `false`, missing and extra keys are skipped. */
  strict?: boolean;
  /** With `true`, the module shares the memory of each tensor whose dtype, device and layout fit, and copies the rest. */
  assign?: boolean;
}

/** The tensors that belong in a module's state dict. */
export const savedTensorsOf = (module: object): [string, Tensor][] =>
  tensorsOf(module).filter(([, x]) => roleOf(x) !== "transient");

/** The entries that a dict has, and those that it must have: all but the ones whose tensor it fills by another key. */
function match(module: object, dict: unknown): Record<"present" | "needed", [string, Tensor][]> {
  checkIsState(dict);
  const own = savedTensorsOf(module);
  const present = own.filter(([key]) => Object.hasOwn(dict, key));
  const filled = new Set(present.map(([, x]) => x));
  return { present, needed: own.filter(([key, x]) => Object.hasOwn(dict, key) || !filled.has(x)) };
}

/** How a state dict differs from a module. */
export function compareState(module: object, dict: Readonly<StateDict>): StateDifference {
  const { present, needed } = match(module, dict);
  const known = new Set(present.map(([key]) => key));
  return {
    missing: needed.map(([key]) => key).filter((key) => !known.has(key)),
    unexpected: Object.keys(dict).filter((key) => !known.has(key)),
    misshapen: present.filter(([key, x]) => !fits(dict[key], x)).map(([key]) => key),
  };
}

/** Whether a tensor can take over the memory of another, instead of a copy of its values. */
const canTakeOver = (target: Tensor, source: Tensor): boolean =>
  source.dtype === target.dtype &&
  source.device === target.device &&
  isWhole(source) &&
  !hasHistory(source) &&
  !hasHistory(target);

/** Puts a state dict into a module, or throws and changes nothing. */
export function loadState(module: object, dict: Readonly<StateDict>, options?: LoadOptions): void {
  const op = "loadStateDict";
  const { strict, assign } = checkOptions(op, options, ["strict", "assign"]);
  const [isStrict, assigns] = [checkFlag(op, "strict", strict, true), checkFlag(op, "assign", assign)];
  if (assigns && context.tracer) throw misuse(op)`a compiled function cannot assign. Leave the option out, to copy.`;
  const { present, needed } = match(module, dict);
  const used = isStrict ? dict : Object.fromEntries(present.map(([key]) => [key, dict[key]]));
  checkState(used, new Map(isStrict ? needed : present));

  // No two tensors of the module may come to share memory that they did not share before.
  const taken = new Set(tensorsOf(module).map(([, x]) => x.storage));
  const [copied, assigned]: [source: Tensor, target: Tensor][][] = [[], []];
  for (const [target, source] of new Map(present.map(([key, x]) => [x, dict[key]]))) {
    (assigns && canTakeOver(target, source) && !taken.has(source.storage) ? assigned : copied).push([source, target]);
    taken.add(source.storage);
  }
  copyAll(copied);
  for (const [{ storage, steps, offset }, target] of assigned) Object.assign(target, { storage, steps, offset });
}
