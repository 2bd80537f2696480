// The two 16-bit floats, which are stored as their bits.

const word = /* @__PURE__ */ new DataView(/* @__PURE__ */ new ArrayBuffer(8));

/** This and the next work on the bits of a double, which is much quicker than `Math.log2` and `**`. */
function exponentOf(size: number): number {
  word.setFloat64(0, size);
  return (word.getUint32(0) >> 20) - 1023;
}

function twoToThe(exponent: number): number {
  word.setUint32(0, (exponent + 1023) << 20);
  word.setUint32(4, 0);
  return word.getFloat64(0);
}

function halfFormat(fractionBits: number): { decode(bits: number): number; encode(value: number): number } {
  const unit = 1 << fractionBits;
  const infinity = 0x8000 - unit;
  const leastExponent = 2 - (1 << (14 - fractionBits));
  return {
    decode(bits) {
      const field = (bits & 0x7fff) >> fractionBits;
      const fraction = bits & (unit - 1);
      let size = (field ? unit + fraction : fraction) * twoToThe(Math.max(field - 1, 0) + leastExponent - fractionBits);
      if ((bits & infinity) === infinity) size = fraction ? Number.NaN : Infinity;
      return bits & 0x8000 ? -size : size;
    },
    encode(value) {
      if (Number.isNaN(value)) return infinity | (unit >> 1);
      const sign = value < 0 || Object.is(value, -0) ? 0x8000 : 0;
      const size = Math.abs(value);
      if (size === Infinity) return sign | infinity;
      const exponent = Math.max(exponentOf(size), leastExponent);
      const steps = roundToEven(size * twoToThe(fractionBits - exponent));
      return sign | Math.min((exponent - leastExponent) * unit + steps, infinity);
    },
  };
}

/** The nearest whole number; halves go to the even one. */
export function roundToEven(x: number): number {
  const rounded = Math.round(x);
  return rounded - x === 0.5 && rounded % 2 !== 0 ? rounded - 1 : rounded;
}

/** Conversions between numbers and the bits of each 16-bit float. Encoding rounds to nearest, ties to even. */
export const HALF = { float16: halfFormat(10), bfloat16: halfFormat(7) } as const;
