// How a kernel holds the values of each real dtype, and converts between them. Floats are a vector, integers are
// integer lanes, and bools are a mask or integer lanes of 0 and 1, whichever they come as.
import { DTYPES, type DType, isHalf, isInexact, type LaneType } from "../core/dtype.js";
import { decodeHalf, encodeHalf, type Half } from "../language/halves.js";
import { STORED, type Stored, storedAs } from "../language/ir.js";
import { type IntLike, IntVector, Mask, type Pointer, Vector } from "../language/values.js";

/** What can be loaded and stored. */
export type Numbers = Vector | IntVector;
/** A value of any real dtype. */
export type LaneValue = Numbers | Mask;

/** The size of a dtype's elements. */
export const bitsOf = (dtype: DType): number => 8 * DTYPES[dtype].itemsize;

const holdsFloats = (place: Pointer): boolean => STORED[place.stored].kind === "float";

/** The type that holds the lanes of a kernel as they are: floats if `like` is a float, else integers. */
export function laneStored(laneType: LaneType, like: Stored): Stored {
  if (STORED[like].kind === "float") return laneType;
  return laneType === "float32" ? "int32" : "int64";
}

/** Loads floats as floats, and integers as integers. A known `step` of 0 or 1 makes it quick. */
export function loadNumbers(place: Pointer, step: IntLike, count?: IntLike): Numbers {
  if (step === 0) return holdsFloats(place) ? place.loadSplat() : place.loadIntsSplat();
  if (step === 1) return holdsFloats(place) ? place.load(count) : place.loadInts(count);
  return holdsFloats(place) ? place.loadStrided(step, count) : place.loadIntsStrided(step, count);
}

/** `set` where the mask is, else `unset`, which is of the same kind or a number. */
export function choose<T extends Numbers>(mask: Mask, set: T, unset: T | number | bigint): T {
  return (set instanceof Vector ? mask.select(set, unset as Vector) : mask.selectInts(set, unset as IntVector)) as T;
}

/** Bools as 0 and 1, and anything else as it is. */
export const asNumbers = (value: LaneValue): Numbers => (value instanceof Mask ? value.selectInts(1, 0) : value);

/** Bools as a mask. */
export const asMask = (value: LaneValue): Mask => (value instanceof Mask ? value : value.greater(0));

/** The value of a dtype as floats. */
export function asFloats(value: LaneValue, dtype: DType): Vector {
  if (value instanceof Mask) return value.select(1, 0);
  return value instanceof Vector ? value : value.toFloats(bitsOf(dtype));
}

/** Drops the fraction and keeps the low 32 or 64 bits, as a store into an integer array does. NaN and infinity give 0. */
function wrapped(x: Vector, bits: number): IntVector {
  const easyBits = x.emitter.has("toInts") ? bits : 32;
  const result = x.toInts(easyBits).variable();
  x.emitter.if(
    x
      .abs()
      .less(2 ** (easyBits - 1))
      .not()
      .any(),
    () => {
      const whole = x.trunc();
      const rest = whole
        .mul(2 ** -bits)
        .round()
        .negMulAdd(2 ** bits, whole);
      const half = 2 ** (bits - 1);
      result.set(rest.less(half).select(rest, rest.equal(half).select(-half, 0)).toInts(bits));
    },
  );
  return result;
}

/** A value of dtype `from` in the kind of lanes that dtype `to` has. It may still need `fitted`. */
export function converted(value: LaneValue, from: DType, to: DType): LaneValue {
  if (to === "bool") return value instanceof Mask ? value : value.notEqual(0);
  if (isInexact(to)) return asFloats(value, from);
  return value instanceof Vector ? wrapped(value, Math.max(32, bitsOf(to))) : asNumbers(value);
}

/** Rounds or wraps to a dtype, as storing it would. */
export function fitted(value: LaneValue, dtype: DType): LaneValue {
  if (value instanceof Mask || dtype === "bool") return value;
  return value instanceof Vector ? value.roundTo(dtype as LaneType | Half) : value.wrapTo(storedAs(dtype));
}

/** A float32's bits, from and to the double that holds it. Subnormal numbers line up once they are scaled. */
const SINGLE_IN_DOUBLE = {
  encode(x: Vector): IntVector {
    const size = x
      .abs()
      .mul(2 ** -896)
      .asInts()
      .field(29, 31);
    return size.or(x.asInts().field(63, 1).shiftLeft(31));
  },
  decode(bits: IntVector): Vector {
    const size = bits
      .field(0, 31)
      .shiftLeft(29)
      .asFloats()
      .mul(2 ** 896);
    const special = size.less(2 ** 128).select(size, size.equal(2 ** 128).select(Infinity, Number.NaN));
    return special.copySign(bits.shiftLeft(32).asFloats());
  },
};

/** The same bits as another dtype of the same size. They may still need `fitted`. */
export function reinterpreted(value: Numbers, from: DType, to: DType): Numbers {
  const fillsLanes = bitsOf(to) === value.emitter.laneBits;
  let bits = value as IntVector;
  if (!(value instanceof IntVector)) {
    bits = isHalf(from) ? encodeHalf(value, from) : fillsLanes ? value.asInts() : SINGLE_IN_DOUBLE.encode(value);
  }
  if (!isInexact(to)) return bits;
  if (isHalf(to)) return decodeHalf(bits.wrapTo("uint16"), to);
  return fillsLanes ? bits.asFloats() : SINGLE_IN_DOUBLE.decode(bits);
}
