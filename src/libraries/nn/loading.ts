// Matching a state dict with the tensors of a module.
import { checkFlag, checkOptions } from "../../core/checks.js";
import type { Tensor } from "../../dispatch/tensor.js";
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

/** Puts a state dict into a module, or throws and changes nothing. */
export function loadState(module: object, dict: Readonly<StateDict>, options?: LoadOptions): void {
  const { strict } = checkOptions("loadStateDict", options, ["strict"]);
  const isStrict = checkFlag("loadStateDict", "strict", strict, true);
  const { present, needed } = match(module, dict);
  const used = isStrict ? dict : Object.fromEntries(present.map(([key]) => [key, dict[key]]));
  checkState(used, new Map(isStrict ? needed : present));
  const sources = new Map(present.map(([key, x]) => [x, dict[key]]));
  copyAll(Array.from(sources, ([target, source]) => [source, target]));
}
