// The one way to tell whether two calls do the same: by the values in their parameters and layouts.
import { DTYPES } from "../core/dtype.js";
import type { View } from "../core/view.js";

/** Values that are compared one by one with `Object.is`. */
export type Key = unknown[];

/** Appends the contents of arrays and plain objects. Anything else, such as a formula, counts by its identity. */
export function appendParams(key: Key, params: unknown): void {
  if (Array.isArray(params)) {
    key.push(params.length);
    for (let i = 0; i < params.length; i++) appendParams(key, params[i]);
  } else if (typeof params === "object" && params?.constructor === Object) {
    for (const name in params) {
      key.push(name);
      appendParams(key, params[name as never]);
    }
  } else key.push(params);
}

/** Appends a view's dtype, shape and steps. */
export function appendLayout(key: Key, { dtype, shape, steps }: View): void {
  const rank = shape.length;
  key.push(DTYPES[dtype].code, rank);
  for (let axis = 0; axis < rank; axis++) key.push(shape[axis], steps[axis]);
}

const float = new Float64Array(1);
const floatWords = new Int32Array(float.buffer);

const identities = /* @__PURE__ */ new WeakMap<object, number>();
let objectsSeen = 0;

/** Without this, calls that each bring a new object would all look like one that comes again. */
function identityOf(value: object): number {
  const known = identities.get(value);
  if (known) return known;
  identities.set(value, ++objectsSeen);
  return objectsSeen;
}

/** A small whole number that is equal for equal keys. */
export function hashOf(key: Key): number {
  let hash = 0;
  for (let i = 0; i < key.length; i++) {
    const value = key[i];
    let word = typeof value === "string" ? value.length : 0;
    if (typeof value === "number") {
      float[0] = value;
      word = floatWords[0] ^ floatWords[1];
    } else if (typeof value === "object" && value !== null) word = identityOf(value);
    hash = Math.imul(hash ^ word ^ (word >>> 16), 0x9e3779b1) ^ (hash >>> 15);
  }
  return hash & 0x3fffffff;
}

/** Whether two keys hold the same values. */
export function sameKey(a: Key, b: Key): boolean {
  if (a.length !== b.length) return false;
  for (let i = 0; i < a.length; i++) if (!Object.is(a[i], b[i])) return false;
  return true;
}

/** A map from keys. */
export class KeyMap<Value> {
  private readonly buckets = new Map<number, { key: Key; value: Value }[]>();

  get(key: Key, hash = hashOf(key)): Value | undefined {
    const bucket = this.buckets.get(hash);
    if (!bucket) return undefined;
    for (let i = bucket.length - 1; i >= 0; i--) if (sameKey(bucket[i].key, key)) return bucket[i].value;
    return undefined;
  }

  /** Hides any earlier value of the key. */
  set(key: Key, value: Value, hash = hashOf(key)): void {
    const bucket = this.buckets.get(hash);
    if (bucket) bucket.push({ key, value });
    else this.buckets.set(hash, [{ key, value }]);
  }

  clear(): void {
    this.buckets.clear();
  }
}
