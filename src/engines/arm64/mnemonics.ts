// The A64 instructions that kernels use, with every operand field 0.

/** How a vector is divided: so many bytes, halves, words or doubles. */
export type Arrangement = "8b" | "16b" | "4h" | "8h" | "2s" | "4s" | "1d" | "2d";

/**
 * On vectors of integers of any size. One that widens or narrows takes the arrangement of the narrow side, and with a
 * whole vector there it works on the upper half, as `smull2` does.
 */
export const ON_INTS = {
  add: 0x0e208400,
  sub: 0x2e208400,
  mul: 0x0e209c00,
  neg: 0x2e20b800,
  smax: 0x0e206400,
  smin: 0x0e206c00,
  cmeq: 0x2e208c00,
  cmgt: 0x0e203400,
  sshl: 0x0e204400,
  ushl: 0x2e204400,
  addp: 0x0e20bc00,
  addv: 0x0e31b800,
  saddlp: 0x0e202800,
  smull: 0x0e20c000,
  umull: 0x2e20c000,
  xtn: 0x0e212800,
  uzp1: 0x0e001800,
  trn1: 0x0e002800,
  zip1: 0x0e003800,
  uzp2: 0x0e005800,
  trn2: 0x0e006800,
  zip2: 0x0e007800,
} as const;

/** On vectors of float32 or float64. */
export const ON_FLOATS = {
  fadd: 0x0e20d400,
  fsub: 0x0ea0d400,
  fmul: 0x2e20dc00,
  fdiv: 0x2e20fc00,
  fmla: 0x0e20cc00,
  fmls: 0x0ea0cc00,
  fcmeq: 0x0e20e400,
  fcmge: 0x2e20e400,
  fcmgt: 0x2ea0e400,
  faddp: 0x2e20d400,
  fmaxp: 0x2e20f400,
  fminp: 0x2ea0f400,
  fabs: 0x0ea0f800,
  fneg: 0x2ea0f800,
  fsqrt: 0x2ea1f800,
  frintn: 0x0e218800,
  frintm: 0x0e219800,
  frintp: 0x0ea18800,
  frintz: 0x0ea19800,
  scvtf: 0x0e21d800,
  fcvtzs: 0x0ea1b800,
} as const;

/** Between floats in the lower half of a vector and floats twice as wide, whose arrangement they take. */
export const CONVERSIONS = { fcvtl: 0x0e217800, fcvtn: 0x0e216800, fcvtxn: 0x2e216800 } as const;

/** Whose second factor is one lane of a vector. */
export const BY_ELEMENT = { fmla: 0x0f801000, fmls: 0x0f805000, fmul: 0x0f809000 } as const;

/** On whole vectors, with only one arrangement. */
export const WHOLE = {
  and: 0x4e201c00,
  orr: 0x4ea01c00,
  eor: 0x6e201c00,
  bsl: 0x6e601c00,
  bit: 0x6ea01c00,
  not: 0x6e205800,
  cnt: 0x4e205800,
  tbl: 0x4e000000,
  sdot: 0x4e809400,
  usdot: 0x4e809c00,
  bfdot: 0x6e40fc00,
  /** Only with the number 0. */
  movi: 0x6f00e400,
} as const;

/** By a known number of bits, each with the direction in which its encoding counts them. */
export const SHIFTS = {
  shl: [0x0f005400, "left"],
  sshll: [0x0f00a400, "left"],
  ushll: [0x2f00a400, "left"],
  sshr: [0x0f000400, "right"],
  ushr: [0x2f000400, "right"],
} as const;

/** Between one lane and a whole vector or a general register. */
export const WITH_LANE = { dup: 0x4e000400, "dup general": 0x4e000c00, smov: 0x4e002c00 } as const;

/** Of one lane from or to memory. */
export const LANE_ACCESS = { ld1: 0x0d400000, st1: 0x0d000000 } as const;

/** Of one register from or to memory, in the form with an unscaled offset, each with the bytes that it moves. */
export const ACCESS = {
  ldrb: [0x38400000, 1],
  ldrsb: [0x38800000, 1],
  strb: [0x38000000, 1],
  ldrh: [0x78400000, 2],
  ldrsh: [0x78800000, 2],
  strh: [0x78000000, 2],
  "ldr w": [0xb8400000, 4],
  ldrsw: [0xb8800000, 4],
  "str w": [0xb8000000, 4],
  "ldr x": [0xf8400000, 8],
  "str x": [0xf8000000, 8],
  /** With register 0, it is for reading, into the nearest cache. */
  prfm: [0xf8800000, 8],
  "ldr b": [0x3c400000, 1],
  "str b": [0x3c000000, 1],
  "ldr h": [0x7c400000, 2],
  "str h": [0x7c000000, 2],
  "ldr s": [0xbc400000, 4],
  "str s": [0xbc000000, 4],
  "ldr d": [0xfc400000, 8],
  "str d": [0xfc000000, 8],
  "ldr q": [0x3cc00000, 16],
  "str q": [0x3c800000, 16],
} as const;

/** On three general registers. A fourth field holds a shift of the last, a condition, or the register of `msub`. */
export const GENERAL = {
  add: 0x8b000000,
  sub: 0xcb000000,
  subs: 0xeb000000,
  and: 0x8a000000,
  orr: 0xaa000000,
  eor: 0xca000000,
  mul: 0x9b007c00,
  msub: 0x9b008000,
  udiv: 0x9ac00800,
  csel: 0x9a800000,
  csinc: 0x9a800400,
} as const;

/** On two general registers and a number of 12 bits. The bit field moves take two numbers of 6 bits in its place. */
export const WITH_NUMBER = {
  add: 0x91000000,
  sub: 0xd1000000,
  subs: 0xf1000000,
  sbfm: 0x93400000,
  ubfm: 0xd3400000,
} as const;

/** Of 16 bits into a general register, which fills the others with zeros or ones, or keeps them. */
export const MOVE_WIDE = { movz: 0xd2800000, movn: 0x92800000, movk: 0xf2800000 } as const;

/** Relative to the instruction. */
export const RELATIVE = { b: 0x14000000, "b.cond": 0x54000000, "ldr q": 0x9c000000 } as const;

/** With at most one register. */
export const CONTROL = { br: 0xd61f0000, ret: 0xd65f03c0, isb: 0xd5033fdf } as const;

/** The condition codes of signed comparisons. */
export const CONDITIONS = { equal: 0, notEqual: 1, greaterEqual: 10, less: 11, greater: 12, lessEqual: 13 } as const;
