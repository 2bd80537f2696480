// How a module's fields are searched.
import { unwatched } from "../../compile/watched.js";
import { context, withContext } from "../../context.js";
import { isBuiltin, isPlainObject } from "../../core/checks.js";
import { Tensor } from "../../dispatch/tensor.js";

/** The key of the method that lists a module's fields. No field of a subclass can hide it. */
export const MEMBERS: unique symbol = /* @__PURE__ */ Symbol("members");

/**
 * The key under which a built-in layer keeps what is not public. A name could clash with a field of a subclass, and
 * `clone` cannot copy a #private field.
 */
export const CONFIG: unique symbol = /* @__PURE__ */ Symbol("config");

function membersOf(value: object): Iterable<[unknown, unknown]> {
  if (MEMBERS in value) return (value as { [MEMBERS](): [string, unknown][] })[MEMBERS]();
  if (isBuiltin(value, Map)) return [...value].filter(([key]) => typeof key === "string" || typeof key === "number");
  return Array.isArray(value) || isPlainObject(value) ? Object.entries(value) : [];
}

function* walk(value: object, path: string, enclosing: Set<object>): Generator<[string, object]> {
  if (enclosing.has(value)) return;
  if (value instanceof Tensor || MEMBERS in value) yield [path, value];
  enclosing.add(value);
  for (const [key, member] of membersOf(value)) {
    if (typeof member === "object" && member) yield* walk(member, path ? `${path}.${key}` : `${key}`, enclosing);
  }
  enclosing.delete(value);
}

function holdsMembers(holder: object, key: PropertyKey): boolean {
  const value: unknown = Reflect.get(holder, key);
  return typeof value === "object" && value !== null && !walk(value, "", new Set()).next().done;
}

/** A module's fields. A compiled function that searches them depends on none without tensors, such as a counter. */
export function fieldsOf(module: object): [string, unknown][] {
  const [holder, { watcher }] = [unwatched(module), context];
  if (!watcher) return Object.entries(holder);
  return Object.keys(module).flatMap((key): [string, unknown][] => {
    if (withContext({ watcher: null }, () => holdsMembers(holder, key))) return [[key, Reflect.get(module, key)]];
    watcher.guardField(holder, key, holdsMembers);
    return [];
  });
}

/** A module and each module and tensor inside it, by path. One that is reached in two ways is listed under both. */
export const contentsOf = (module: object): [string, object][] => [...walk(module, "", new Set())];

/** The tensors among the contents. */
export const tensorsOf = (module: object): [string, Tensor][] =>
  contentsOf(module).filter((entry): entry is [string, Tensor] => entry[1] instanceof Tensor);

/** Each value once, under the first of its keys. */
export function distinct<T>(entries: readonly [string, T][]): [string, T][] {
  const seen = new Set<T>();
  return entries.filter(([, value]) => !seen.has(value) && seen.add(value));
}
