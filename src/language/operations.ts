// The instructions of the kernel language. A vector holds floats, and ints hold integers; "lanes" stands for either.
// In one kernel all lanes are as wide as its dtype.

/** `target = op(...args)`. An argument of type int may be a number. `at` is a constant offset in elements. */
export type Operation =
  | OptionalOperation
  | MatrixOperation
  /** (any) → the same type. */
  | "move"
  /** () → the launch's argument number `at`: an int, a pointer, or a number in every lane. */
  | "parameter"
  /** () → int: the number of the block being run. */
  | "block"
  /** (int, int) → int. Quotient and remainder take a dividend from 0 up and a divisor from 1 up. */
  | "intAdd"
  | "intSub"
  | "intMul"
  | "intDiv"
  | "intMod"
  | "intMin"
  | "intMax"
  | "intAnd"
  | "intOr"
  | "intXor"
  /** (int, a number from 0 to 31) → int. Shifting right keeps the sign. */
  | "intShiftLeft"
  | "intShiftRight"
  /** (int) → how many of its low 32 bits are set. */
  | "intCountBits"
  /** (pointer, int) → pointer, that many elements on. */
  | "advance"
  /** (pointer to an integer) → int: its low 32 bits. */
  | "loadInt"
  /** (pointer to an integer, int). */
  | "storeInt"
  /** (pointer, pointer): copies the bits of one element from the second place to the first. */
  | "copy"
  /**
   * (pointer, count?) → lanes. With a count from 0 to `lanes`, other lanes are 0 and their memory may not exist. Stored
   * integers go with ints, and stored floats with vectors. Neither is wider than a lane, and neither is bfloat16.
   */
  | "load"
  /** (pointer, lanes, count?). Floats are rounded, and ints keep their low bits. */
  | "store"
  /** (pointer, step, count?) → lanes from elements `step` apart. */
  | "loadStrided"
  /** (pointer, step, lanes, count?). */
  | "storeStrided"
  /** (pointer, ints, count?) → lanes from the elements at those distances, each of which fits in 32 bits. */
  | "gather"
  /** (pointer, ints, lanes, count?), from the first lane to the last. */
  | "scatter"
  /** (pointer) → that one element in every lane. */
  | "loadSplat"
  /** (pointer): a hint that the element will be read soon. The address need not exist. */
  | "prefetch"
  /** () → vector with `at` in every lane. */
  | "constant"
  /** () → vector 0, 1, 2, …. */
  | "laneNumbers"
  /** (int) → vector with it in every lane. */
  | "fromInt"
  /** (vector, vector) → vector. `min` is `a < b ? a : b` and `max` is `a > b ? a : b`, so NaN gives `b`. */
  | "add"
  | "sub"
  | "mul"
  | "div"
  | "min"
  | "max"
  /** (a, b) → the size of a with the sign of b. */
  | "copySign"
  /** (a, b, c) → a × b + c and c − a × b, fused where the machine can. */
  | "mulAdd"
  | "negMulAdd"
  /** (vector) → vector. `round` takes halves to even. */
  | "neg"
  | "abs"
  | "sqrt"
  | "floor"
  | "ceil"
  | "trunc"
  | "round"
  /** (x, n) → x × 2^n, for whole n within ±252 (float32) or ±2044 (float64). A NaN x gives NaN for any n. */
  | "scaleByPowerOfTwo"
  /** (n) → 2^n, for whole n for which that is a normal number. Any other n gives any value. */
  | "powerOfTwo"
  /** (x) → floor(log2 x), and x over 2 to that power, for a positive normal x. Any other x gives any value. */
  | "exponent"
  | "mantissa"
  /** (vector, vector) → mask. Only `notEqual` holds for NaN. */
  | "equal"
  | "notEqual"
  | "less"
  | "lessEqual"
  /** (…numbers) → ints, made of these 32-bit words. */
  | "constantInts"
  /** (int) → ints with it in every lane. */
  | "splatInt"
  /** (ints) → int: the low 32 bits of the first lane. */
  | "firstInt"
  /** (vector) → ints with the same bits, and back. A NaN may turn into another NaN. */
  | "asInts"
  | "asFloats"
  /** (vector) → the nearest float32, in lanes of 64 bits. */
  | "roundToFloat32"
  /** (ints, ints) → ints, which wrap round. */
  | "addInts"
  | "subInts"
  /** (ints, ints) → ints: in lanes of 64 bits, the product of the unsigned low halves. */
  | "mulWide"
  /** (ints) → ints, shifted by `at` bits. */
  | "shiftLeft"
  | "shiftRightUnsigned"
  /** (ints, ints) → mask, comparing with signs. */
  | "equalInts"
  | "lessInts"
  /** Bit by bit, on masks or on ints. `and` also takes (mask, lanes), and clears the lanes that are not set. */
  | "and"
  | "or"
  | "xor"
  | "not"
  /** (mask) → int: 1 if any lane is set, else 0. */
  | "anyLane"
  /** (mask) → int with a bit for each lane, the first lowest. */
  | "maskBits"
  /** (mask, a, b) → lanes: a where set, else b. */
  | "select"
  /** (vector) → the sum, maximum or minimum of its lanes, in every lane. The last two may drop a NaN. */
  | "sumLanes"
  | "maxLanes"
  | "minLanes"
  /** (lanes, ints) → in each lane, the lane that the ints name, modulo their number. */
  | "permute"
  /** (a, b) → the first and second half of a0, b0, a1, b1, …. */
  | "zipLow"
  | "zipHigh"
  /** (a, b) → the even and odd entries of a followed by b. */
  | "unzipEven"
  | "unzipOdd"
  /** (a, b) → in groups of `at` lanes, a0, b0, a2, b2, … and a1, b1, a3, b3, …. */
  | "weaveEven"
  | "weaveOdd";

/** What an engine may leave out. The builder then writes it with other operations. */
export type OptionalOperation =
  /** (ints, ints) → ints: the low half of the product. Every engine has it for lanes of 32 bits. */
  | "mulInts"
  /** (ints) → ints, shifted by `at` bits with their sign. Every engine has it for lanes of 32 bits. */
  | "shiftRight"
  /** (ints) → the nearest floats. Every engine has it for lanes of 32 bits. */
  | "toFloats"
  /** (vector) → ints, toward zero; any value if out of range. Every engine has it for lanes of 32 bits. */
  | "toInts"
  /** (ints, ints) → ints: in lanes of 32 bits, the high half of the unsigned product. */
  | "mulHigh"
  /** (ints, ints) → ints. */
  | "minInts"
  | "maxInts"
  /** (ints, ints) → ints, each shifted by its own count, which is from 0 to one below the bits of a lane. */
  | "shiftLeftBy"
  | "shiftRightBy"
  | "shiftRightUnsignedBy"
  /** (vector) → the nearest float16. An engine that has it also loads and stores float16. */
  | "roundToFloat16"
  /** (lanes, …numbers) → in each lane, the lane that its number names. */
  | "shuffle"
  /** (total, a, b) → ints: in each lane of 32 bits, the total plus the products of two pairs of int16. */
  | "dotShorts"
  /** The same for four pairs of bytes. Those of b are signed; those of a are signed, unsigned, or from 0 to 127. */
  | "dotSignedBytes"
  | "dotUnsignedBytes"
  | "dotSmallBytes"
  /** (vector, ints, ints) → vector: the same for two pairs of bfloat16. Subnormal numbers may count as 0. */
  | "dotBfloat16";

/**
 * The instructions of a matrix unit, for targets that have one. Its eight registers are named by number, and each holds
 * 16 rows of 16 words: float32 sums, or pairs of bfloat16.
 */
export type MatrixOperation =
  /** (): before the first of the others in a block, and after the last. */
  | "matricesOpen"
  | "matricesClose"
  /** (register). */
  | "matrixClear"
  /** (pointer, step, register), with rows that are `step` elements apart. */
  | "matrixLoad"
  | "matrixStore"
  /** (c, a, b): c[i][j] += the products of the pairs a[i][p] and b[p][j], for all p. Subnormal numbers count as 0. */
  | "matrixDot";
