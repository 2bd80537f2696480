// Loads and stores of vectors: any stored type, any step, and part of a vector.
import { DTYPES } from "../../core/dtype.js";
import { range } from "../../core/shape.js";
import type { Stored } from "../../language/ir.js";
import { type Address, type Code, flow, i32, v128 } from "./binary.js";
import type { Context } from "./lanes.js";
import { FIRST_SCRATCH_ADDRESS } from "./memory.js";

/** The elements that a load or a store works on. */
export interface Elements {
  readonly stored: Stored;
  readonly pointer: Code;
  /** How many elements after the pointer the first is. */
  readonly at: number;
  /** Absent where they are neighbours. */
  readonly step?: Code;
  /** Absent where there is one for each lane. */
  readonly count?: Code;
}

/** The address of the element for a lane. */
export function addressOf({ stored, pointer, at, step }: Elements, lane = 0): Address {
  const size = DTYPES[stored].itemsize;
  const base = step && lane > 0 ? i32.add(pointer, i32.mul(step, i32.constant(lane * size))) : pointer;
  const offset = (step ? at : at + lane) * size;
  // An instruction's own offset does not wrap around, so it cannot bring back a pointer that went below zero.
  return offset >= 0 && offset < FIRST_SCRATCH_ADDRESS ? [base, offset] : [i32.add(base, i32.constant(offset)), 0];
}

/** Elements as they lie in memory fill the start of one vector, except that four doubles fill two. */
function packingOf({ lanes }: Context, { stored }: Elements): { size: number; perPart: number; firsts: number[] } {
  const size = DTYPES[stored].itemsize;
  const perPart = Math.min(lanes, 16 / size);
  return { size, perPart, firsts: perPart < lanes ? [0, perPart] : [0] };
}

function unpack({ dtype, instructions }: Context, stored: Stored, [low, high]: Code[]): Code {
  if (stored === dtype) return low;
  if (stored === "float32") return v128.widenFloats(low);
  if (stored === "float64") return v128.shuffle(v128.narrowDoubles(low), v128.narrowDoubles(high), [0, 2]);
  return instructions.fromInts(stored === "int32" ? low : v128.widenShorts(v128.widenBytes(low)));
}

/** The part that starts with lane `first`. */
function pack({ dtype, instructions, reuse }: Context, stored: Stored, vector: Code, first: number): Code {
  if (stored === dtype) return vector;
  if (stored === "float32") return v128.narrowDoubles(vector);
  if (stored === "float64") return v128.widenFloats(first === 0 ? vector : v128.shuffle(vector, vector, [1, 1]));
  if (stored === "int32") return instructions.toInts(vector);
  const lowBytes = range(16).map((byte) => 4 * (byte % 4));
  return reuse(instructions.toInts(vector), (ints) => v128.shuffle(ints, ints, lowBytes));
}

const isBelow = (lane: number, count: Code): Code => i32.less(i32.constant(lane), count);

/** The first element in every lane. */
export function loadSplat(context: Context, elements: Elements): Code {
  const part = v128.loadSplat(DTYPES[elements.stored].itemsize, addressOf(elements));
  return unpack(context, elements.stored, [part, part]);
}

/**
 * Without a branch: the rest of a vector can always be read, since the memory ends with spare bytes, and a load of
 * nothing but unwanted lanes is sent to address 0.
 */
export function load(context: Context, elements: Elements): Code {
  const { stored, step, count } = elements;
  const { size, perPart, firsts } = packingOf(context, elements);
  const source = (lane: number): Address => {
    const [base, offset] = addressOf(elements, lane);
    return [count ? i32.select(base, i32.constant(0), isBelow(lane, count)) : base, offset];
  };
  const parts = firsts.map((first) => {
    if (!step) return size * perPart === 16 ? v128.load(source(first)) : v128.loadSplat(size * perPart, source(first));
    let part = v128.loadSplat(size, source(first));
    for (let lane = 1; lane < perPart; lane++) part = v128.loadLane(size, source(first + lane), part, lane);
    return part;
  });
  const vector = unpack(context, stored, parts);
  if (!count) return vector;
  const laneOfWord = context.vector(Int32Array.from(range(4), (word) => (word * context.lanes) >> 2));
  return v128.and(vector, v128.lessInts(laneOfWord, v128.splatInt(count)));
}

/** Writes no byte but the elements', as their neighbours may belong to another thread. */
export function store(context: Context, elements: Elements, vector: Code): Code {
  const { stored, step, count } = elements;
  const { size, perPart, firsts } = packingOf(context, elements);
  return firsts.map((first) =>
    context.reuse(pack(context, stored, vector, first), (part) => {
      const singly = (lanes: number): Code =>
        range(lanes).map((lane) => {
          const one = v128.storeLane(size, addressOf(elements, first + lane), part, lane);
          return count ? flow.if(isBelow(first + lane, count), one) : one;
        });
      if (step) return singly(perPart);
      const start = addressOf(elements, first);
      const whole = size * perPart === 16 ? v128.store(start, part) : v128.storeLane(size * perPart, start, part, 0);
      return count ? flow.if(isBelow(first + perPart - 1, count), whole, singly(perPart - 1)) : whole;
    }),
  );
}
