// The fields that a traced function reads and writes: those of modules and optimizers, and the contents of the
// containers and class instances that it reaches through those or through its arguments.
import { sameKey } from "../dispatch/key.js";
import { Tensor } from "../dispatch/tensor.js";
import { contentsOf, holds, isComposite, isContainer, isTypedArray, refill } from "./containers.js";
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

/** Whether a value is a tensor, or has one anywhere inside. */
export const holdsTensors = (value: unknown): boolean => holds(value, (part) => part instanceof Tensor);

/** Whether a value has tensors in it, other than parameters, which a trace could take anew in each call. */
export const holdsData = (value: unknown): boolean =>
  value instanceof Tensor
    ? !value.variable?.isParameter
    : isContainer(value) && holds(value, (part) => part instanceof Tensor && holdsData(part));

/** More than settings would take: such an object is a vocabulary or a data set, too long to compare in each call. */
const MOST_PLAIN_CONTENTS = 256;

/** Whether an object that a field holds is part of the model's state: it has tensors or modules in it, or is small. */
export function isState(value: unknown): value is object {
  if (isTypedArray(value)) return value.length <= MOST_PLAIN_CONTENTS;
  if (!isComposite(value)) return false;
  let count = 0;
  const isLive = (part: unknown): boolean => {
    count++;
    return part instanceof Tensor || (typeof part === "object" && part !== null && isWatchedObject(part));
  };
  return holds(value, isLive) || count <= MOST_PLAIN_CONTENTS;
}

/** Whether reading a key runs a getter, whose own reads are what counts. */
export function isAccessor(holder: object, key: PropertyKey): boolean {
  for (let owner: object | null = holder; owner; owner = Object.getPrototypeOf(owner)) {
    const descriptor = Object.getOwnPropertyDescriptor(owner, key);
    if (descriptor) return !("value" in descriptor);
  }
  return false;
}
