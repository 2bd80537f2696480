// Objects whose fields `compile` can see being read and written. A class field is defined without any setter being
// called, and a model is reached through closures, so only a proxy can tell which fields a function uses.
import { context } from "../context.js";
import { eachRun } from "../primitives/effects.js";

const holders = /* @__PURE__ */ new WeakMap<object, object>();

/** Whether a value came from `watched`. */
export const isWatchedObject = (value: object): boolean => holders.has(value);

/** What a watched object stands for. `compile` sees no use of it. */
export const unwatched = <T extends object>(proxy: T): T => (holders.get(proxy) as T | undefined) ?? proxy;

const isPrimitive = (value: unknown): boolean => Object(value) !== value;

const HANDLER = {
  get(holder, key, receiver) {
    context.watcher?.touchField(holder, key, true);
    return Reflect.get(holder, key, receiver);
  },
  has(holder, key) {
    context.watcher?.touchField(holder, key, true);
    return Reflect.has(holder, key);
  },
  set(holder, key, value, receiver) {
    // An assignment asks whether the field is there, which the function does not depend on.
    context.watcher?.touchField(holder, key, false);
    return Reflect.set(holder, key, value, receiver);
  },
  getOwnPropertyDescriptor(holder, key) {
    context.watcher?.guardField(holder, key, Object.hasOwn);
    return Reflect.getOwnPropertyDescriptor(holder, key);
  },
  ownKeys(holder) {
    context.watcher?.guard(() => Object.keys(holder).join("\0"));
    return Reflect.ownKeys(holder);
  },
  deleteProperty(holder, key) {
    context.watcher?.touchField(holder, key, false);
    return Reflect.deleteProperty(holder, key);
  },
  defineProperty(holder, key, descriptor) {
    const isState = context.watcher?.touchField(holder, key, false);
    // A learning rate must be there in time for the step that follows it in the same run.
    if (isState && "value" in descriptor && [descriptor.value].flat().every(isPrimitive)) {
      eachRun(() => Reflect.set(holder, key, descriptor.value));
    }
    return Reflect.defineProperty(holder, key, descriptor);
  },
} satisfies ProxyHandler<object>;

/** Stands for an object, and tells `compile` of each use of a field. `checkAssignment` may refuse one. */
export function watched<T extends object>(holder: T, checkAssignment?: (key: PropertyKey) => void): T {
  const set = (_: object, key: string | symbol, value: unknown, receiver: unknown): boolean => {
    checkAssignment?.(key);
    return HANDLER.set(holder, key, value, receiver);
  };
  const proxy = new Proxy<T>(holder, checkAssignment ? { ...HANDLER, set } : HANDLER);
  holders.set(proxy, holder);
  context.watcher?.ignore(holder);
  return proxy;
}

/** A base class whose instances are `watched`. */
export class Watched {
  constructor() {
    // biome-ignore lint/correctness/noConstructorReturn: the proxy becomes `this` in the constructors of subclasses.
    return watched(this);
  }
}
