// The float factor of a quantized product, as the integers that dot-product instructions take. A span of entries shares
// a scale, and each is rounded to 16 bits: so the error is far below that of the weights, or of a bfloat16.
import { range } from "../../core/shape.js";
import type { View } from "../../core/view.js";
import { kernelFor } from "../../engines/kernel-cache.js";
import { launch, temporary } from "../../engines/launch.js";
import type { KernelBuilder } from "../../language/builder.js";
import { lanesOf, type Stored, storedAs, type Target } from "../../language/ir.js";
import type { IntVector, Pointer, Vector } from "../../language/values.js";
import { codesInWord, deal, type Format, keyOf, lanesBefore, wordsInGroup, zeroCode } from "./format.js";

/** The largest whole number that two signed bytes can spell, in both signs, with a round high byte. */
const LARGEST = 127 * 256;
/** The bits of 2^-110, below which the inverse of a scale would overflow. */
const LEAST_SIZE = 17 << 23;
const BLOCK_ENTRIES = 8192;

/**
 * How codes meet rounded entries on a machine. An entry is one int16 digit, or two int8 digits. A word of codes is
 * split into planes, in which each code has the room of a digit.
 *
 * For each vector of words, a rounded row has a vector for each slot: the digits that meet each plane, from the high
 * ones to the low; then the correction for the code of zero, in the first word of each span; then the scale.
 */
export class Digits {
  readonly lanes: number;
  readonly planes: number;
  /** How many digits an entry has. */
  readonly places: number;
  /** The words whose entries share a scale. They lie within one group, and one vector. */
  readonly spanWords: number;
  /** The elements that a rounded row has for each vector of words. */
  readonly stride: number;
  private readonly digitBits: number;

  constructor(
    target: Target,
    readonly format: Format,
  ) {
    this.lanes = lanesOf(target, "float32");
    this.digitBits = target.has(format.bits === 4 ? "dotSmallBytes" : "dotUnsignedBytes", "float32") ? 8 : 16;
    this.planes = this.digitBits / format.bits;
    this.places = 16 / this.digitBits;
    this.spanWords = Math.min(wordsInGroup(format), this.lanes);
    this.stride = (this.planes * this.places + 2) * this.lanes;
  }

  /** Where the digits are, for the words at `start`. */
  digitsAt(start: Pointer, place: number, plane: number): Pointer {
    return start.at((place * this.planes + plane) * this.lanes);
  }

  /** Where the correction is. */
  correctionAt(start: Pointer): Pointer {
    return start.at(this.stride - 2 * this.lanes);
  }

  /** Where the scale is. */
  scaleAt(start: Pointer): Pointer {
    return start.at(this.stride - this.lanes).as("float32");
  }

  /** The planes of words of codes. */
  split(words: IntVector): IntVector[] {
    const { bits } = this.format;
    const mask = (2 ** bits - 1) * (this.digitBits === 8 ? 0x0101_0101 : 0x0001_0001);
    return this.planes === 1 ? [words] : range(this.planes).map((i) => words.shiftRightUnsigned(i * bits).and(mask));
  }

  /** `sum` plus the products of a plane with its digits. */
  dot(sum: IntVector, plane: IntVector, digits: IntVector): IntVector {
    if (this.digitBits === 16) return sum.dotShorts(plane, digits);
    return this.format.bits === 4 ? sum.dotSmallBytes(plane, digits) : sum.dotUnsignedBytes(plane, digits);
  }

  /** Rounds and stores the entries that meet a vector of words, given as one vector for each code of a word. */
  store(start: Pointer, entries: readonly Vector[]): void {
    // As integers, sizes keep their order and NaN is the largest.
    const sizes = entries.map((x) => x.abs().asInts()).reduce((a, b) => a.max(b));
    const largest = this.overSpan(sizes, "max").max(LEAST_SIZE).asFloats();
    const inverse = largest.constant(LARGEST).div(largest);
    const wholes = entries.map((x) => x.mul(inverse).round().toInts());
    const byPlace = this.places === 1 ? [wholes] : [wholes.map((whole) => whole.add(128).shiftRight(8)), wholes];
    for (const [place, digits] of byPlace.entries()) {
      for (let plane = 0; plane < this.planes; plane++) {
        const own = digits.filter((_, code) => code % this.planes === plane);
        const placed = own.map((digit, i) => digit.field(0, this.digitBits).shiftLeft(i * this.digitBits));
        this.digitsAt(start, place, plane).store(placed.reduce((a, b) => a.or(b)));
      }
    }
    const total = this.overSpan(
      wholes.reduce((a, b) => a.add(b)),
      "add",
    );
    const factors = range(this.lanes).map((lane) => (lane % this.spanWords === 0 ? -zeroCode(this.format) : 0));
    this.correctionAt(start).store(total.mul(total.emitter.ints(factors)));
    this.scaleAt(start).store(largest.mul(1 / LARGEST));
  }

  private overSpan(values: IntVector, method: "add" | "max"): IntVector {
    let folded = values;
    for (let distance = 1; distance < this.spanWords; distance *= 2) {
      folded = folded[method](folded.shuffle((lane) => lane ^ distance));
    }
    return folded;
  }
}

function buildRounding(k: KernelBuilder, digits: Digits, type: Stored): void {
  const vectors = range(codesInWord(digits.format));
  const first = k.block().mul(k.int("blockRows"));
  k.for(first, first.add(k.int("blockRows")).min(k.int("rows")), 1, (row) => {
    const from = k
      .input("x", type)
      .at(row.mul(k.int("rowStep")))
      .variable();
    const to = k
      .output("rounded", "int32")
      .at(row.mul(k.int("roundedStep")))
      .variable();
    const left = k.int("depth").variable();
    k.for(0, k.int("roundedStep"), digits.stride, () => {
      const round = (isWhole: boolean) => (): void => {
        const load = (i: number): Vector =>
          from.at(i * k.lanes).load(isWhole ? undefined : lanesBefore(k, left, i * k.lanes));
        digits.store(to, deal(vectors.map(load)));
      };
      k.if(left.greaterEqual(vectors.length * k.lanes), round(true), round(false));
      from.advance(vectors.length * k.lanes);
      to.advance(digits.stride);
      left.set(left.sub(vectors.length * k.lanes));
    });
  });
}

/** The rounded rows of a row-major matrix, to meet rows of this many words. */
export function roundRows(digits: Digits, x: View, words: number): View {
  const [rows, depth] = x.shape;
  const type = storedAs(x.dtype);
  const kernel = kernelFor("round rows", "float32", `${keyOf(digits.format)} ${type}`, (k) =>
    buildRounding(k, digits, type),
  );
  const roundedStep = Math.ceil(words / digits.lanes) * digits.stride;
  const rounded = temporary("int32", [rows, roundedStep]);
  const blockRows = Math.ceil(BLOCK_ENTRIES / depth);
  const sizes = { rows, depth, blockRows, roundedStep, rowStep: x.steps[0] };
  launch(kernel, Math.ceil(rows / blockRows), 16 * rows * depth, { x, rounded }, sizes);
  return rounded;
}
