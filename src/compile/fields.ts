// The fields that a traced function reads and writes: those of modules and optimizers, and the contents of the
// containers and class instances that it reaches through those or through its arguments.
import { sameKey } from "../dispatch/key.js";
import { Tensor } from "../dispatch/tensor.js";
import { contentsOf, holds, isComposite, isContainer, refill } from "./containers.js";
import { isWatchedObject } from "./watched.js";

/** The key of the place that is all of a container's contents. */
const CONTENTS: unique symbol = /* @__PURE__ */ Symbol("contents");
/** Stands for a field that has been deleted, or has yet to be made. */
const ABSENT: unique symbol = /* @__PURE__ */ Symbol("absent");

/** Somewhere that holds a value. */
export class Place {
  constructor(
    readonly holder: object,
    readonly key: PropertyKey = CONTENTS,
  ) {}

  /** Whether it is all the contents of its holder, and not one field. */
  get isContents(): boolean {
    return this.key === CONTENTS;
  }

  get(): unknown {
    const { holder, key } = this;
    if (key === CONTENTS) return [...contentsOf(holder)];
    return Object.hasOwn(holder, key) ? holder[key as never] : ABSENT;
  }

  set(value: unknown): void {
    if (this.key === CONTENTS) refill(this.holder, value as unknown[]);
    else if (value === ABSENT) Reflect.deleteProperty(this.holder, this.key);
    else Reflect.set(this.holder, this.key, value);
  }

  /** Whether it still has what `get` gave. */
  has(value: unknown): boolean {
    if (this.key === CONTENTS) return sameKey(contentsOf(this.holder) as unknown[], value as unknown[]);
    return value === ABSENT ? !Object.hasOwn(this.holder, this.key) : Object.is(this.holder[this.key as never], value);
  }
}

/** A map from places. It keeps no holder alive. */
export class PlaceMap<Value> {
  private readonly holders = new WeakMap<object, Map<PropertyKey, Value>>();

  get({ holder, key }: Place): Value | undefined {
    return this.holders.get(holder)?.get(key);
  }

  set({ holder, key }: Place, value: Value): void {
    this.holders.set(holder, (this.holders.get(holder) ?? new Map()).set(key, value));
  }
}

/** Whether a value has tensors in it, other than parameters, which a trace could take anew in each call. */
export const holdsData = (value: unknown): boolean =>
  value instanceof Tensor
    ? !value.variable?.isParameter
    : isContainer(value) && holds(value, (part) => part instanceof Tensor && holdsData(part));

/** More than settings would take: such a container is a vocabulary or a data set, too long to compare in each call. */
const MOST_PLAIN_CONTENTS = 256;

/** Whether an object that a field holds is part of the model's state. A logger or a tokenizer is not. */
export function isState(value: unknown): value is object {
  if (!isComposite(value)) return false;
  let count = 0;
  const isLive = (part: unknown): boolean => {
    count++;
    return part instanceof Tensor || (typeof part === "object" && part !== null && isWatchedObject(part));
  };
  return holds(value, isLive) || (isContainer(value) && count <= MOST_PLAIN_CONTENTS);
}

/** Whether reading a key runs a getter, whose own reads are what counts. */
export function isAccessor(holder: object, key: PropertyKey): boolean {
  for (let owner: object | null = holder; owner; owner = Object.getPrototypeOf(owner)) {
    const descriptor = Object.getOwnPropertyDescriptor(owner, key);
    if (descriptor) return !("value" in descriptor);
  }
  return false;
}

const PRIVATE_ASSIGNMENT = /\.(#[\w$]+)\s*(?:[-+*/?|&]{0,2}=(?![=>])|\+\+|--)/;

/** A #private field that a method of an object assigns. No proxy sees those, so only the source can tell. */
export function assignedPrivateField(holder: object): string | undefined {
  const prototype: object | null = Object.getPrototypeOf(holder);
  if (!prototype) return undefined;
  const { constructor: _, ...members } = Object.getOwnPropertyDescriptors(prototype);
  const methods = Object.values<PropertyDescriptor>(members).map(({ value, set }) => value ?? set);
  const source = methods.filter((method) => typeof method === "function").join();
  return source.match(PRIVATE_ASSIGNMENT)?.[1] ?? assignedPrivateField(prototype);
}

/** A reader for each getter of an instance's class that gives the same thing twice, as one over a #private field does. */
export function steadyGettersOf(instance: object): (() => unknown)[] {
  const prototype: object = Object.getPrototypeOf(instance) ?? {};
  return Object.values(Object.getOwnPropertyDescriptors(prototype)).flatMap(({ get }) => {
    const read = (): unknown => {
      try {
        return get?.call(instance);
      } catch {
        return ABSENT;
      }
    };
    return get && Object.is(read(), read()) ? read : [];
  });
}
