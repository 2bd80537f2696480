// Arrays, maps, sets and objects as flat lists of their contents, so that all can be compared, copied and refilled alike.
import { isBuiltin, isPlainObject } from "../core/checks.js";
import type { NumberArray } from "../core/dtype.js";
import { Tensor } from "../dispatch/tensor.js";
import { isWatchedObject } from "./watched.js";

/** Whether a value is an object with contents to look at. A watched one tells of each field by itself. */
export const isComposite = (value: unknown): value is object =>
  typeof value === "object" &&
  value !== null &&
  !(value instanceof Tensor) &&
  !ArrayBuffer.isView(value) &&
  !isWatchedObject(value);

/** Whether a value is a typed array. */
export const isTypedArray = (value: unknown): value is NumberArray => ArrayBuffer.isView(value) && "length" in value;

/** Whether a value is no more than its contents, unlike an instance of a class, which may have private state. */
export function isContainer(value: unknown): value is object {
  if (!isComposite(value)) return false;
  return isPlainObject(value) || ["Array", "Map", "Set"].includes(value.constructor?.name);
}

const isDate = (value: object): value is Date => Object.prototype.toString.call(value) === "[object Date]";

/** The elements of an array or set, or the keys and values of a map or object in turn. No getter is called. */
export function contentsOf(holder: object): readonly unknown[] {
  if (Array.isArray(holder)) return holder;
  if (isTypedArray(holder) || isBuiltin<Set<unknown>>(holder, Set)) return [...holder];
  if (isBuiltin<Map<unknown, unknown>>(holder, Map)) return [...holder].flat();
  const isPlain = isPlainObject(holder);
  if (!isPlain && isDate(holder)) return [holder.getTime()];
  const contents: unknown[] = [];
  for (const key of Object.keys(holder)) {
    contents.push(key, isPlain ? holder[key] : Object.getOwnPropertyDescriptor(holder, key)?.value);
  }
  return contents;
}

/** Gives an object these contents, and returns it. */
export function refill(holder: object, contents: readonly unknown[]): object {
  if (Array.isArray(holder)) return Object.assign(holder, contents, { length: contents.length });
  const old = contentsOf(holder);
  if (isTypedArray(holder)) holder.set(contents as number[]);
  else if (isBuiltin<Set<unknown>>(holder, Set)) {
    holder.clear();
    for (const member of contents) holder.add(member);
  } else if (isBuiltin<Map<unknown, unknown>>(holder, Map)) {
    holder.clear();
    for (let i = 0; i < contents.length; i += 2) holder.set(contents[i], contents[i + 1]);
  } else if (isDate(holder)) holder.setTime(contents[0] as number);
  else {
    for (let i = 0; i < old.length; i += 2)
      if (old[i] !== contents[i]) Reflect.deleteProperty(holder, old[i] as string);
    for (let i = 0; i < contents.length; i += 2) {
      const isSame = old[i] === contents[i] && Object.is(old[i + 1], contents[i + 1]);
      if (!isSame) Reflect.set(holder, contents[i] as string, contents[i + 1]);
    }
  }
  return holder;
}

/** The keys of a map, or the members of a set: what a container finds by identity. */
export const keysOf = (container: object): unknown[] =>
  isBuiltin<Set<unknown>>(container, Set) || isBuiltin<Map<unknown, unknown>>(container, Map)
    ? [...container.keys()]
    : [];

/** Makes empty containers or instances of the kind that this one is. */
export function makerOf(container: object): () => object {
  if (Array.isArray(container)) return () => [];
  if (isBuiltin(container, Set)) return () => new Set();
  if (isBuiltin(container, Map)) return () => new Map();
  const prototype: object = Object.getPrototypeOf(container);
  return isPlainObject(container) ? () => ({}) : () => Object.create(prototype);
}

/** How deep a search goes: enough for any model, and an end to a field that leads to the whole process. */
const SEARCH_DEPTH = 12;

/** Whether anything inside a value passes a test. */
export function holds(value: unknown, test: (part: unknown) => boolean, seen = new Set<object>(), depth = 0): boolean {
  if (test(value)) return true;
  const isObject = isComposite(value) || (typeof value === "object" && value !== null && isWatchedObject(value));
  if (!isObject || seen.has(value) || depth > SEARCH_DEPTH) return false;
  seen.add(value);
  return contentsOf(value).some((part) => holds(part, test, seen, depth + 1));
}
