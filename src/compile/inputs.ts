// What a call of a compiled function is given: its arguments, and the fields that hold another tensor each time.

import { misuse } from "../core/errors.js";
import type { Key } from "../dispatch/key.js";
import { Tensor } from "../dispatch/tensor.js";
import { contentsOf, isComposite, isContainer, isTypedArray, keysOf, makerOf, refill } from "./containers.js";
import { Uncompilable } from "./uncompilable.js";

const MOST_DEPTH = 100;

/** How a trace takes a tree. */
export interface Substitution {
  /** The stand-in for the tensor that has just been listed. */
  standInFor(x: Tensor): Tensor;
  /** Told of the copy of the container that has this number, before it is filled. */
  copied(copy: object, index: number): void;
  /** Told of any other leaf. */
  meet(leaf: unknown): void;
  /** The copy that was made of a container that comes again. */
  copyOf(index: number): object;
}

/** The tensors and containers of some trees, in order. */
export class Inputs {
  constructor(
    /** The prototypes of the instances that count by their fields, as plain objects do, and not by identity. */
    readonly copiedClasses: WeakSet<object>,
    readonly tensors: Tensor[] = [],
    readonly containers = new Map<object, number>(),
  ) {}

  /** A list that goes on from this one. */
  extended(): Inputs {
    return new Inputs(this.copiedClasses, [...this.tensors], new Map(this.containers));
  }

  /**
   * Lists a tree, and appends to `signature` all that a trace depends on in it. With `pinsParameters`, a parameter
   * counts by its identity, as optimizers need. With a substitution, it returns a copy around stand-ins.
   */
  add(tree: unknown, signature: Key, pinsParameters: boolean, substitution?: Substitution): unknown {
    const isInput = (value: unknown): value is Tensor =>
      value instanceof Tensor && !(pinsParameters && value.variable?.isParameter);
    const visit = (value: unknown, depth: number): unknown => {
      if (isInput(value)) {
        const { dtype, device, variable, invalid, shape } = value;
        signature.push(Tensor, dtype, device, variable?.isParameter, invalid === null, shape.length, ...shape);
        this.tensors.push(value);
        return substitution?.standInFor(value);
      }
      if (!this.isCopied(value)) {
        if (isTypedArray(value)) {
          signature.push(value.constructor, value.length);
          for (const entry of value) signature.push(entry);
        } else signature.push(value);
        substitution?.meet(value);
        return value;
      }
      if (depth > MOST_DEPTH) throw misuse("compile")`arrays and objects nest more than ${MOST_DEPTH} deep`;
      const earlier = this.containers.get(value);
      if (earlier !== undefined) {
        signature.push(Inputs, earlier);
        return substitution?.copyOf(earlier);
      }
      const contents = contentsOf(value);
      if (substitution && keysOf(value).some(isInput)) {
        throw new Uncompilable("it is given a Map or a Set whose keys are tensors, which a trace would not find");
      }
      const copy = substitution && makerOf(value)();
      if (copy) substitution.copied(copy, this.containers.size);
      this.containers.set(value, this.containers.size);
      const kind: { name: string } | undefined = value.constructor;
      signature.push(isContainer(value) ? kind?.name : kind, contents.length);
      const visited = Array.from(contents, (part) => visit(part, depth + 1));
      return copy && refill(copy, visited);
    };
    return visit(tree, 0);
  }

  private isCopied(value: unknown): value is object {
    return isContainer(value) || (isComposite(value) && this.copiedClasses.has(Object.getPrototypeOf(value)));
  }
}
