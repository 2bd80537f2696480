// Hooks on `forward`. Programs call that method directly, so a hooked module gets a wrapper as a property of its own.

import { watched } from "../../compile/watched.js";
import { checkFunction, isPlainObject } from "../../core/checks.js";
import { misuse } from "../../core/errors.js";
import { Tensor } from "../../dispatch/tensor.js";

/** A hook, whatever the types of its module. */
export type AnyHook = (module: never, inputs: never, output: never) => unknown;

interface Hooked {
  /** The property that the wrapper hides, if `forward` was a field and not a method. */
  readonly hidden: PropertyDescriptor | undefined;
  readonly hooks: { list: readonly { readonly hook: AnyHook }[] };
}

const hooked = /* @__PURE__ */ new WeakMap<object, Hooked>();

/** An arrow function returns what `push` or `Map.set` gave without meaning to, so those replace nothing. */
const isOutput = (value: unknown): boolean => value instanceof Tensor || Array.isArray(value) || isPlainObject(value);

function wrap(module: object): Hooked {
  const forward: unknown = Reflect.get(module, "forward");
  if (typeof forward !== "function") throw misuse("registerForwardHook")`${module} has no forward method`;
  const state: Hooked = { hidden: Object.getOwnPropertyDescriptor(module, "forward"), hooks: watched({ list: [] }) };
  function value(...inputs: unknown[]): unknown {
    let output: unknown = Reflect.apply(forward as () => unknown, module, inputs);
    for (const { hook } of state.hooks.list) {
      const result: unknown = Reflect.apply(hook, undefined, [module, inputs, output]);
      if (isOutput(result)) output = result;
    }
    return output;
  }
  Object.defineProperty(module, "forward", { value, configurable: true, writable: true, enumerable: true });
  hooked.set(module, state);
  return state;
}

/** Adds a hook, and returns the function that removes it. */
export function addHook(module: object, hook: AnyHook): () => void {
  checkFunction("registerForwardHook", hook);
  const { hidden, hooks } = hooked.get(module) ?? wrap(module);
  const entry = { hook };
  hooks.list = [...hooks.list, entry];
  return () => {
    if (!hooks.list.includes(entry)) return;
    hooks.list = hooks.list.filter((other) => other !== entry);
    if (hooks.list.length > 0) return;
    hooked.delete(module);
    if (hidden) Object.defineProperty(module, "forward", hidden);
    else Reflect.deleteProperty(module, "forward");
  };
}

/** An object's own properties as they would be without hooks. */
export function propertiesWithoutHooks(module: object): PropertyDescriptorMap {
  const properties: PropertyDescriptorMap = Object.getOwnPropertyDescriptors(module);
  const state = hooked.get(module);
  if (state?.hidden) properties.forward = state.hidden;
  else if (state) delete properties.forward;
  return properties;
}
