// Copying a module with all that is in it.
import { strict } from "../../core/calls.js";
import { isBuiltin, isPlainObject } from "../../core/checks.js";
import { misuse, quote } from "../../core/errors.js";
import { Tensor } from "../../dispatch/tensor.js";
import { tensor } from "../../ops/creation.js";
import { hasHistory } from "../../ops/gradients.js";
import { propertiesWithoutHooks } from "./hooks.js";
import { Module } from "./module.js";
import { roleOf, withRole } from "./parameter.js";

const WAY_OUT = "Or build another module and call its loadStateDict.";

function copyOfTensor(x: Tensor): Tensor {
  const [copy, role] = [tensor(x, { name: x.name }), roleOf(x)];
  if (role) withRole(copy, role);
  copy.requiresGrad = x.requiresGrad && !hasHistory(x);
  return copy;
}

/** No constructor of a subclass is run, since its arguments are unknown. Only one could add its #private members. */
function emptyLike(module: Module): Module {
  for (let kind = module.constructor; kind !== Module && kind; kind = Object.getPrototypeOf(kind)) {
    if (!/\bthis\.#/.test(`${kind}`)) continue;
    throw misuse("clone")`the #private members of ${kind.name} cannot be copied. Make them ordinary ones. ${WAY_OUT}`;
  }
  return Object.assign(Reflect.construct(Module, [], module.constructor), { training: module.training });
}

/** Whether a function has a `this` of its own, so that in a copy it would go on using the original. */
function isTiedToOwner(f: CallableFunction): boolean {
  const isArrow = /^(?:async\s*)?(?:\(|[\w$]+\s*=>)/.test(`${f}`);
  return f.name.startsWith("bound ") || (isArrow && /\bthis\b/.test(`${f}`));
}

function copyOf(value: unknown, copies: Map<unknown, unknown>): unknown {
  if (copies.has(value)) return copies.get(value);
  const remember = <T>(copy: T): T => {
    copies.set(value, copy);
    return copy;
  };
  if (value instanceof Tensor) return remember(copyOfTensor(value));
  if (isBuiltin(value, Map)) {
    const map = remember(new Map());
    for (const [key, member] of value) map.set(copyOf(key, copies), copyOf(member, copies));
    return map;
  }
  if (isBuiltin(value, Set)) {
    const set = remember(new Set());
    for (const member of value) set.add(copyOf(member, copies));
    return set;
  }
  if (!(value instanceof Module || Array.isArray(value) || isPlainObject(value))) return value;
  const prototype: object | null = Object.getPrototypeOf(value);
  const copy = remember(
    value instanceof Module ? emptyLike(value) : Array.isArray(value) ? [] : Object.create(prototype),
  );
  const properties = propertiesWithoutHooks(value);
  for (const key of Reflect.ownKeys(properties)) {
    const field: unknown = properties[key].value;
    if (value instanceof Module && typeof field === "function" && isTiedToOwner(field)) {
      throw misuse("clone")`the function in the field ${quote(key)} of ${value} would go on using the original module.
        Make it a method. ${WAY_OUT}`;
    }
    if (field) properties[key].value = copyOf(field, copies);
  }
  return Object.defineProperties(copy, properties);
}

/**
 * A copy of a module with tensors of its own. Tied weights stay tied, frozen ones frozen, and the mode is kept.
 * Gradients and hooks are not copied. Instances of other classes than Module, Map and Set are shared.
 * @example const average = nn.clone(model).eval();
 */
export const clone = /* @__PURE__ */ strict("clone", <T extends Module>(module: T): T => {
  if (!(module instanceof Module)) throw misuse("clone")`expected a module, got ${quote(module)}`;
  return copyOf(module, new Map()) as T;
});
