// The elementwise table in WGSL. WGSL promises nothing for NaN and infinities, so those are told by their bits.
import type { FunctionName } from "../../formulas/functions.js";
import { ERF_DENOMINATOR, ERF_NUMERATOR, ERF_SINGLE_LIMIT } from "../../formulas/vector/exponential.js";

const horner = (coefficients: readonly number[]): string =>
  coefficients.map(String).reduceRight((sum, coefficient) => `${coefficient} + square * (${sum})`);

/** The bodies of functions of the f32 `a` and `b`. */
const FLOATS: Partial<Record<FunctionName, string>> = {
  equal: "return a == b && !is_nan(a) && !is_nan(b);",
  notEqual: "return !f32_equal(a, b);",
  less: "return a < b && !is_nan(a) && !is_nan(b);",
  lessEqual: "return a <= b && !is_nan(a) && !is_nan(b);",
  maximum: "return select(select(b, a, a > b), nan(), is_nan(a) || is_nan(b));",
  minimum: "return select(select(b, a, a < b), nan(), is_nan(a) || is_nan(b));",
  // A GPU multiplies by the reciprocal, so that 6 / 3 may fall short of 2. The residual corrects that.
  div: `let rough = a / b;
    let fine = fma(fma(-rough, b, a), 1 / b, rough);
    return select(rough, fine, is_finite(fine) && rough != 0);`,
  mod: `let rest = f32_fmod(a, b);
    if (is_nan(rest)) { return rest; }
    return select(select(rest, rest + b, (rest < 0) != (b < 0)), f32_copysign(0, b), rest == 0);`,
  fmod: `if (b == 0 || !is_finite(a) || is_nan(b)) { return nan(); }
    if (is_finite(b) && abs(a) >= abs(b)) { return remainder(a, b); }
    return a;`,
  floorDiv:
    "return select(round((a - f32_mod(a, b)) / b), select(a / b, select(0.0, -1.0, a != 0 && (a < 0) != (b < 0)), is_finite(a) && b != 0 && !is_nan(b)), b == 0 || !is_finite(b));",
  pow: `if (f32_equal(b, 0) || f32_equal(a, 1)) { return 1; }
    if (is_finite(b) && floor(b) == b && abs(b) <= 32) {
      var product = 1.0; var square = select(a, f32_div(1, a), b < 0);
      for (var left = u32(abs(b)); left > 0; left >>= 1) { product *= select(1, square, (left & 1) == 1); square *= square; }
      return product;
    }
    let size = select(f32_exp(b * f32_log(abs(a), 0), 0), 1, f32_equal(a, -1) && !is_nan(b));
    if (a < 0 && is_finite(a) && floor(b) != b) { return nan(); }
    return select(size, -size, bitcast<i32>(a) < 0 && is_finite(b) && fract(b / 2) == 0.5);`,
  arctan2: `if (is_nan(a) || is_nan(b)) { return nan(); }
    let slope = select(min(abs(a), abs(b)) / max(abs(a), abs(b)), select(1.0, 0.0, a == 0), abs(a) == abs(b));
    let angle = select(atan(slope), 1.57079633 - atan(slope), abs(a) > abs(b));
    return select(angle, 3.14159265 - angle, bitcast<i32>(b) < 0) * select(1.0, -1.0, bitcast<i32>(a) < 0);`,
  hypot: `if (f32_equal(abs(a), infinity()) || f32_equal(abs(b), infinity())) { return infinity(); }
    let larger = f32_maximum(abs(a), abs(b));
    return select(larger * length(vec2(a, b) / larger), 0, f32_equal(larger, 0));`,
  logaddexp: "return f32_maximum(a, b) + f32_log1p(f32_exp(select(-abs(a - b), 0, f32_equal(a, b)), 0), 0);",
  copysign: "return bitcast<f32>((bitcast<u32>(a) & 0x7fffffff) | (bitcast<u32>(b) & 0x80000000));",
  sign: "return select(sign(a), a, is_nan(a));",
  relu: "return f32_maximum(a, 0);",
  sqrt: "return select(select(sqrt(a), a, !is_finite(a) || a == 0), nan(), a < 0);",
  exp: "return select(select(select(exp(a), 0, a < -104), infinity(), a > 88.73), a, is_nan(a));",
  exp2: "return select(select(select(exp2(a), 0, a < -150), infinity(), a >= 128), a, is_nan(a));",
  expm1: "return select(f32_exp(a, 0) - 1, a * (1 + a * (0.5 + a * (1.0 / 6 + a / 24))), f32_less(abs(a), 0.05));",
  log: "return select(select(select(log(a), a, !is_finite(a)), -infinity(), f32_equal(a, 0)), nan(), a < 0);",
  log2: "return select(f32_log(a, 0), log2(a), is_finite(a) && a > 0);",
  log10: "return f32_log(a, 0) * 0.434294482;",
  log1p: "return select(f32_log(1 + a, 0), a * (1 - a * (0.5 - a * (1.0 / 3 - a / 4))), f32_less(abs(a), 0.03));",
  sigmoid: "return select(1 / (1 + f32_exp(-a, 0)), 0, f32_less(a, -87));",
  erf: `let square = a * a;
    return select(a * (${horner(ERF_NUMERATOR)}) / (${horner(ERF_DENOMINATOR)}), sign(a), f32_less(${ERF_SINGLE_LIMIT}, abs(a)));`,
  normalCdf: "return 0.5 + 0.5 * f32_erf(a * 0.707106781, 0);",
  sin: "return quarter_turns(a, 0);",
  cos: "return quarter_turns(a, 1);",
  tan: "return quarter_turns(a, 0) / quarter_turns(a, 1);",
  arcsin: "return f32_arctan2(a, f32_sqrt((1 - a) * (1 + a), 0));",
  arccos: "return f32_arctan2(f32_sqrt((1 - a) * (1 + a), 0), a);",
  arctan: "return f32_arctan2(a, 1);",
  sinh: "return select(sign(a) * f32_cosh(a, 0), (f32_expm1(a, 0) - f32_expm1(-a, 0)) / 2, abs(a) < 10);",
  cosh: "let root = f32_exp(abs(a) / 2, 0); return root / 2 * root + 0.5 / root / root;",
  tanh: "let rise = f32_expm1(2 * a, 0); return select(rise / (rise + 2), sign(a), f32_less(10, abs(a)));",
};

/** The same for i32. */
const INTEGERS: Partial<Record<FunctionName, string>> = {
  mod: "let rest = a % b; return select(select(rest, rest + b, rest != 0 && (rest < 0) != (b < 0)), 0, b == 0);",
  fmod: "return select(a % b, 0, b == 0);",
  bitwiseNot: "return ~a;",
  shiftLeft: "return select(0, a << (u32(b) & 31), u32(b) < 32);",
  shiftRight: "return a >> min(u32(b), 31);",
  floorDiv: "return select(a / b - i32(a % b != 0 && (a < 0) != (b < 0)), 0, b == 0);",
  pow: `if (b < 0 && abs(a) != 1) { return 0; }
    var power = 1; var square = a;
    for (var left = u32(abs(b)); left > 0; left >>= 1) { power *= select(1, square, (left & 1) == 1); square *= square; }
    return power;`,
};

const TESTS = ["equal", "notEqual", "less", "lessEqual"];

const declarationsOf = (type: string, bodies: Partial<Record<string, string>>): [string, string][] =>
  Object.entries(bodies).map(([name, body]) => [
    `${type}_${name}`,
    `(a: ${type}, b: ${type}) -> ${TESTS.includes(name) ? "bool" : type} { ${body} }`,
  ]);

const DECLARATIONS = new Map([
  ["infinity", "() -> f32 { return bitcast<f32>(0x7f800000 | words[0].x); }"],
  ["nan", "() -> f32 { return bitcast<f32>(0x7fc00000 | words[0].x); }"],
  ["is_nan", "(a: f32) -> bool { return (bitcast<i32>(a) & 0x7fffffff) > 0x7f800000; }"],
  ["is_finite", "(a: f32) -> bool { return (bitcast<i32>(a) & 0x7fffffff) < 0x7f800000; }"],
  // eˣ for x ≤ 0 or NaN, which is all that a softmax needs.
  [
    "decay",
    `(a: vec4f) -> vec4f {
      let size = bitcast<vec4i>(a) & vec4(0x7fffffff);
      return select(select(exp(max(a, vec4(-104))), vec4f(), size >= vec4(0x42d00000)), a, size > vec4(0x7f800000));
    }`,
  ],
  // The 16-bit floats: two from a word, and the bits of the nearest one. WGSL's own conversion may round either way.
  ["float16_pair", "(word: u32) -> vec2f { return unpack2x16float(word); }"],
  ["bfloat16_pair", "(word: u32) -> vec2f { return bitcast<vec2f>(vec2(word << 16, word & 0xffff0000)); }"],
  [
    "float16_bits",
    `(a: f32) -> u32 {
      let size = bitcast<u32>(a) & 0x7fffffff;
      var bits = (size - 0x38000000 + 0xfff + ((size >> 13) & 1)) >> 13;
      if (size < 0x38800000) { bits = u32(round(abs(a) * 16777216)); }
      if (size >= 0x47800000) { bits = select(0x7c00u, 0x7e00u, is_nan(a)); }
      return bits | ((bitcast<u32>(a) >> 16) & 0x8000);
    }`,
  ],
  [
    "bfloat16_bits",
    `(a: f32) -> u32 {
      let bits = bitcast<u32>(a);
      return select((bits + 0x7fff + ((bits >> 16) & 1)) >> 16, 0x7fc0u, is_nan(a));
    }`,
  ],
  // A normal float as a whole number of 24 bits, and the power of two that it is multiplied by.
  ["digits", "(a: f32) -> u32 { return (bitcast<u32>(a) & 0x7fffff) | 0x800000; }"],
  ["power", "(a: f32) -> i32 { return ((bitcast<i32>(a) >> 23) & 0xff) - 150; }"],
  // By long division, since a − b × trunc(a / b) is wrong by a whole b where the quotient rounds.
  [
    "remainder",
    `(a: f32, b: f32) -> f32 {
      var rest = digits(a) % digits(b);
      for (var place = power(b); place < power(a); place++) { rest = (rest << 1) % digits(b); }
      return f32_copysign(f32(rest) / 8388608 * bitcast<f32>(bitcast<u32>(b) & 0x7f800000), a);
    }`,
  ],
  // The fraction of a turn, in 32 bits, that a large angle leaves. The table is the bits of 1 / 2π.
  [
    "turn_of",
    `(a: f32) -> u32 {
      var table = array(0u, 0x28be60dbu, 0x9391054au, 0x7f09d5f4u, 0x7d4d3770u, 0x36d8a566u, 0x4f10e410u);
      let word = (power(a) + 32) / 32;
      let shift = u32(power(a) + 32) % 32;
      let window = (vec2(table[word], table[word + 1]) << vec2(shift)) | ((vec2(table[word + 1], table[word + 2]) >> vec2(1)) >> vec2(31 - shift));
      let turn = digits(a) * window.x + (((digits(a) >> 8) * (window.y >> 16)) >> 8);
      return select(turn, 0 - turn, a < 0);
    }`,
  ],
  // The sine of a + quarters × π/2. The built-in one is promised only 11 bits, and only up to π.
  [
    "quarter_turns",
    `(a: f32, quarters: i32) -> f32 {
      var n = round(a * 0.636619772);
      var r = fma(n, -7.54978995e-8, fma(n, -4.83751297e-4, fma(n, -1.5703125, a)));
      if (abs(a) > 256) {
        let turn = turn_of(a) + 0x20000000;
        n = f32(turn >> 30);
        r = f32(i32(turn & 0x3fffffff) - 0x20000000) * ${Math.PI / 2 ** 31};
      }
      let square = r * r;
      let quadrant = i32(n) + quarters;
      let size = select(r * (${horner([1, -1 / 6, 1 / 120, -1 / 5040, 1 / 362880])}), ${horner([1, -1 / 2, 1 / 24, -1 / 720, 1 / 40320])}, (quadrant & 1) == 1);
      return select(select(size, -size, (quadrant & 2) == 2), nan(), !is_finite(a));
    }`,
  ],
  ...declarationsOf("f32", FLOATS),
  ...declarationsOf("i32", INTEGERS),
]);

/** The declarations of the functions above that some code calls. */
export function preludeFor(code: string): string {
  const needed = new Set<string>();
  const scan = (text: string): void => {
    for (const [name] of text.matchAll(/\w+(?=\()/g)) {
      const declaration = DECLARATIONS.get(name);
      if (!declaration || needed.has(name)) continue;
      needed.add(name);
      scan(declaration);
    }
  };
  scan(code);
  return [...needed].map((name) => `fn ${name}${DECLARATIONS.get(name)}`).join("\n");
}

const OPERATORS: Partial<Record<FunctionName, string>> = {
  add: "+",
  sub: "-",
  mul: "*",
  div: "/",
  equal: "==",
  notEqual: "!=",
  less: "<",
  lessEqual: "<=",
  and: "&&",
  or: "||",
  xor: "!=",
  bitwiseAnd: "&",
  bitwiseOr: "|",
  bitwiseXor: "^",
};

/** A function from the table, applied to WGSL values of one type. */
export function callOf(op: FunctionName, type: string, [a, b = "0", c]: readonly string[]): string {
  if (op === "where") return `select(${c}, ${b}, ${a})`;
  if (op === "mulAdd") return `fma(${a}, ${b}, ${c})`;
  if (DECLARATIONS.has(`${type}_${op}`)) return `${type}_${op}(${a}, ${b})`;
  if (op in OPERATORS) return `(${a} ${OPERATORS[op]} ${b})`;
  if (op === "neg" || op === "not") return `(${op === "neg" ? "-" : "!"}${a})`;
  if (op === "maximum" || op === "minimum" || op === "relu") return `${op === "minimum" ? "min" : "max"}(${a}, ${b})`;
  return op === "stopGradient" || op === "withRule" || (type === "i32" && op !== "abs" && op !== "sign")
    ? a
    : `${op}(${a})`;
}
