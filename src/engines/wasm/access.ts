// Loads and stores of vectors: any stored type, any step, and part of a vector.
import { range } from "../../core/shape.js";
import { STORED, type Stored } from "../../language/ir.js";
import { type Address, type Code, flow, i32, i64, v128 } from "./binary.js";
import type { Translator } from "./lanes.js";
import { FIRST_SCRATCH_ADDRESS } from "./memory.js";

/** The elements that a load or a store works on. */
export interface Elements {
  readonly stored: Stored;
  readonly pointer: Code;
  /** How many elements after the pointer the first is. */
  readonly at: number;
  /** Absent where they are neighbours, or have indices. */
  readonly step?: Code;
  /** A lane's distance from the first element. */
  readonly index?: (lane: number) => Code;
  /** Absent where there is one for each lane. */
  readonly count?: Code;
}

/** The address of the element for a lane. */
export function addressOf({ stored, pointer, at, step, index }: Elements, lane = 0): Address {
  const size = STORED[stored].bytes;
  const beyond = (count: Code, bytes: number): Code => i32.add(pointer, i32.mul(count, i32.constant(bytes)));
  const base = index ? beyond(index(lane), size) : step && lane > 0 ? beyond(step, lane * size) : pointer;
  const offset = (step || index ? at : at + lane) * size;
  // An instruction's own offset does not wrap around, so it cannot bring back a pointer that went below zero.
  return offset >= 0 && offset < FIRST_SCRATCH_ADDRESS ? [base, offset] : [i32.add(base, i32.constant(offset)), 0];
}

/** Spreads over the lanes elements that lie at the start of a vector as they do in memory. */
function unpack({ dtype }: Translator, stored: Stored, packed: Code): Code {
  const { bytes, kind } = STORED[stored];
  if (kind === "float") return stored === dtype ? packed : v128.widenFloats(packed);
  let lanes = packed;
  for (let size: number = bytes; size < STORED[dtype].bytes; size *= 2)
    lanes = v128.widen(size, kind === "signed", lanes);
  return lanes;
}

/** The reverse. `lanes` may be repeated at no cost. */
function pack({ dtype, bytes }: Translator, stored: Stored, lanes: Code): Code {
  const [size, laneBytes] = [STORED[stored].bytes, STORED[dtype].bytes];
  if (size === laneBytes) return lanes;
  if (stored === "float32") return v128.narrowDoubles(lanes);
  if (size === 4) return v128.shuffle(lanes, lanes, [0, 2, 0, 2]);
  // V8 builds the pattern of a shuffle of bytes on the stack, each time. A swizzle finds it in memory.
  return v128.swizzle(
    lanes,
    bytes((byte) => (Math.floor(byte / size) * laneBytes + (byte % size)) % 16),
  );
}

const isBelow = (lane: number, count: Code): Code => i32.less(i32.constant(lane), count);

/** One integer, or its low 32 bits. */
export function loadInt(elements: Elements): Code {
  const { bytes, kind } = STORED[elements.stored];
  const narrow = kind === "signed" ? [i32.loadSignedByte, i32.loadSignedShort] : [i32.loadByte, i32.loadShort];
  return (narrow[bytes - 1] ?? i32.load)(addressOf(elements));
}

/** Stores the low bits of an int, or all of it with its sign. */
export function storeInt(elements: Elements, value: Code): Code {
  const { bytes } = STORED[elements.stored];
  if (bytes === 8) return i64.store(addressOf(elements), i32.toInt64(value));
  return ([i32.storeByte, i32.storeShort][bytes - 1] ?? i32.store)(addressOf(elements), value);
}

/** Copies one element from `source`. */
export function copyElement(elements: Elements, source: Code): Code {
  if (STORED[elements.stored].bytes === 8) return i64.store(addressOf(elements), i64.load([source, 0]));
  return storeInt(elements, loadInt({ stored: elements.stored, pointer: source, at: 0 }));
}

/** The first element in every lane. */
export function loadSplat(translator: Translator, elements: Elements): Code {
  return unpack(translator, elements.stored, v128.loadSplat(STORED[elements.stored].bytes, addressOf(elements)));
}

/**
 * Without a branch: the rest of a vector can always be read, since the memory ends with spare bytes, and a load of
 * nothing but unwanted lanes is sent to address 0.
 */
export function load(translator: Translator, elements: Elements): Code {
  const { lanes } = translator;
  const { stored, step, index, count } = elements;
  const size = STORED[stored].bytes;
  const source = (lane: number): Address => {
    const [base, offset] = addressOf(elements, lane);
    return [count ? i32.select(base, i32.constant(0), isBelow(lane, count)) : base, offset];
  };
  let packed: Code;
  if (step || index) {
    packed = v128.loadSplat(size, source(0));
    for (let lane = 1; lane < lanes; lane++) packed = v128.loadLane(size, source(lane), packed, lane);
  } else packed = size * lanes === 16 ? v128.load(source(0)) : v128.loadSplat(size * lanes, source(0));
  const vector = unpack(translator, stored, packed);
  if (!count) return vector;
  const laneOfWord = translator.vector(Int32Array.from(range(4), (word) => (word * lanes) >> 2));
  return v128.and(vector, v128.lessInts(laneOfWord, v128.splatInt(count)));
}

/** Writes no byte but the elements', as their neighbours may belong to another thread. */
export function store(translator: Translator, elements: Elements, vector: Code): Code {
  const { lanes } = translator;
  const { stored, step, index, count } = elements;
  const size = STORED[stored].bytes;
  return translator.reuse(pack(translator, stored, vector), (packed) => {
    const singly = (most: number): Code =>
      range(most).map((lane) => {
        const one = v128.storeLane(size, addressOf(elements, lane), packed, lane);
        return count ? flow.if(isBelow(lane, count), one) : one;
      });
    if (step || index) return singly(lanes);
    const start = addressOf(elements);
    const whole = size * lanes === 16 ? v128.store(start, packed) : v128.storeLane(size * lanes, start, packed, 0);
    return count ? flow.if(isBelow(lanes - 1, count), whole, singly(lanes - 1)) : whole;
  });
}
