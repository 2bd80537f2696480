// Parameters as one vector of float64 variables.
import { DTYPES, isComplex, widestOf } from "../../../core/dtype.js";
import { misuse, quote } from "../../../core/errors.js";
import { broadcastsTo } from "../../../core/shape.js";
import { fromArray } from "../../../dispatch/devices.js";
import type { Tensor, TensorLike } from "../../../dispatch/tensor.js";
import { array } from "../../../ops/creation.js";
import { dataOf, getData } from "../../../ops/values.js";
import { copyInto } from "../../../primitives/in-place.js";
import { broadcast, stopGradient } from "../../../primitives/layout.js";
import type { Box } from "./vectors.js";

/** For each parameter `[lower, upper]`, or `null`. A bound is a number, a tensor that broadcasts, or `null`. */
export type Bounds = readonly (readonly (TensorLike | null)[] | null)[];

const numbersOf = (x: Tensor): Float64Array => getData(x, { dtype: widestOf(x.dtype), copy: true });

/** The real numbers of some parameters that are not masked. */
export class Unknowns {
  /** For each parameter: all its numbers, and which of them are unknowns. */
  private readonly parts: readonly {
    readonly x: Tensor;
    readonly numbers: Float64Array;
    readonly free: readonly number[];
  }[];

  constructor(params: readonly Tensor[]) {
    this.parts = params.map((x) => {
      const numbers = numbersOf(x);
      const mask = x.invalid && dataOf("minimize", x.invalid);
      return { x, numbers, free: [...numbers.keys()].filter((i) => !mask?.[Math.floor(i / DTYPES[x.dtype].width)]) };
    });
  }

  /** The vector made from a tensor like each parameter, or from one number for all its entries. */
  gather(values: readonly (Tensor | number)[]): Float64Array {
    const vector = new Float64Array(this.parts.reduce((count, { free }) => count + free.length, 0));
    let next = 0;
    for (const [i, { free }] of this.parts.entries()) {
      const value = values[i];
      const numbers = typeof value === "number" ? null : numbersOf(value);
      for (const place of free) vector[next++] = numbers ? numbers[place] : (value as number);
    }
    return vector;
  }

  /** Writes a vector to the parameters. */
  assign(vector: Float64Array): void {
    let next = 0;
    for (const { x, numbers, free } of this.parts) {
      for (const place of free) numbers[place] = vector[next++];
      copyInto(fromArray(numbers, widestOf(x.dtype), x.shape), x);
    }
  }

  /** The checked bounds of the vector. */
  boxOf(bounds: Bounds | null | undefined): Box {
    const pairs = bounds ?? this.parts.map(() => null);
    const isWellFormed =
      Array.isArray(pairs) &&
      pairs.length === this.parts.length &&
      pairs.every((pair) => pair === null || (Array.isArray(pair) && pair.length === 2));
    if (!isWellFormed) {
      throw misuse("minimize")`bounds must hold [lower, upper] for each of ${this.parts.length} parameters, got
        ${quote(bounds)}`;
    }
    const side = (which: number, absent: number): Float64Array =>
      this.gather(
        this.parts.map(({ x }, i) => {
          const given = pairs[i]?.[which] ?? null;
          if (given === null) return absent;
          if (isComplex(x.dtype)) throw misuse("minimize")`the complex parameter ${x} cannot have bounds`;
          const bound = array(given, { dtype: "float64" });
          if (!broadcastsTo(bound.shape, x.shape)) {
            throw misuse("minimize")`the bound ${bound} does not broadcast to its parameter ${x}`;
          }
          return broadcast(stopGradient(bound), x.shape);
        }),
      );
    const [lower, upper] = [side(0, -Infinity), side(1, Infinity)];
    const wrong = lower.findIndex((low, i) => !(low <= upper[i]));
    if (wrong >= 0) throw misuse("minimize")`no value lies within the bounds [${lower[wrong]}, ${upper[wrong]}]`;
    return { lower, upper };
  }
}
