// Loops along a row of elements, a few vectors at a time.
import type { KernelBuilder } from "../../language/builder.js";
import type { Target } from "../../language/ir.js";
import type { Int, IntLike, IntVector, Pointer, Vector, VectorLike } from "../../language/values.js";
import { choose, type Numbers } from "../lane-values.js";

/** The elements of a row that one vector covers. */
export class Span {
  constructor(
    private readonly k: KernelBuilder,
    /** The span starts at `start + ahead`. Kept apart, the second costs nothing in an address. */
    readonly start: Int,
    readonly ahead = 0,
    /** Set where the row ends before the vector does. */
    readonly count?: Int,
  ) {}

  load(row: Pointer): Vector {
    return row.at(this.start).at(this.ahead).load(this.count);
  }
  store(row: Pointer, value: VectorLike | Numbers): void {
    row.at(this.start).at(this.ahead).store(value, this.count);
  }
  /** The value, with `filler` in the lanes beyond the end of the row. */
  padded<T extends Numbers>(value: T, filler: number | bigint): T {
    return this.count ? choose(this.k.firstLanes(this.count), value, filler) : value;
  }
  /** Each lane's place in the row, counted from `origin`. */
  positions(origin: IntLike = 0): Vector {
    return this.start.add(this.ahead).add(origin).toVector().add(this.k.laneNumbers());
  }
  /** The same as integers. */
  indices(origin: IntLike = 0): IntVector {
    return this.start.add(this.ahead).add(origin).toInts().add(this.k.laneIndices());
  }
}

/**
 * Covers the elements from `start` up to `end`. The main loop interleaves `ways` copies of `body`, which must not
 * depend on each other; what is left over goes to way 0.
 */
export function sweep(
  k: KernelBuilder,
  end: Int,
  ways: number,
  body: (span: Span, way: number) => void,
  start: IntLike = 0,
): void {
  const i = k.counter(start);
  for (const width of new Set([ways, 1])) {
    k.while(i.lessEqual(end.sub(width * k.lanes)), () => {
      k.interleave(width, (way) => body(new Span(k, i, way * k.lanes), way));
      i.set(i.add(width * k.lanes));
    });
  }
  if (k.lanes > 1) k.if(i.less(end), () => body(new Span(k, i, 0, end.sub(i)), 0));
}

/** How many copies of a loop's body, of about `cost` instructions, keep the processor busy and fit its registers. */
export function waysFor({ vectorBytes, isNative, registers }: Target, cost: number): number {
  // V8 reorders the copies as it likes, and then spills those that are long.
  if (vectorBytes === 0 || cost > (isNative ? 128 : 8)) return 1;
  return registers >= 32 || cost <= 8 ? 4 : 2;
}

/** Loads `count` floats, or a whole vector. A single one goes to every lane, which needs no mask. */
export const loadFloats = (from: Pointer, count?: IntLike): Vector =>
  count === 1 ? from.loadSplat() : from.load(count);

/** The same for integers. */
export const loadInts = (from: Pointer, count?: IntLike): IntVector =>
  count === 1 ? from.loadIntsSplat() : from.loadInts(count);
