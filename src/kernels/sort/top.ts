// The first few places of a sort, without sorting the rest.
import type { NumberArray } from "../../core/dtype.js";
import { sizeOf } from "../../core/shape.js";
import { narrowView, relayout, type View } from "../../core/view.js";
import { onHost, temporary } from "../../engines/launch.js";
import { copyKernel } from "../map.js";
import { reduceKernel } from "../reduce.js";
import { orderedTypeOf } from "./keys.js";
import { argsortKernel, type Ordering, rowsOf, writeRows } from "./sort.js";

/** Unless the axis is this many times longer than what is kept of it, a whole sort is quicker. */
const LEAST_SURPLUS = 256;
const CHUNK = 64;

/** The best entries of a row so far, in a binary heap with the worst of them on top. */
class Best {
  readonly places: Int32Array;
  /** The values, negated for an ascending order, so that larger is better. */
  private readonly scores: Float64Array;

  constructor(
    count: number,
    private readonly sign: number,
  ) {
    this.places = new Int32Array(count);
    this.scores = new Float64Array(count);
  }

  /**
   * Leaves in `places` the best of `length` values from `start` on, in order. `extremes` has the best value of each whole
   * chunk from `first` on, by which most chunks are passed over.
   */
  select(values: NumberArray, start: number, length: number, extremes: NumberArray, first: number): void {
    const { places, scores, sign } = this;
    const count = places.length;
    // A heap grows from its leaves.
    for (let i = count - 1; i >= 0; i--) this.sink(i, sign * values[start + i], i, count);
    for (let chunk = 0, end = CHUNK; end - CHUNK < length; chunk++, end += CHUNK) {
      if (end <= length && sign * extremes[first + chunk] <= scores[0]) continue;
      for (let i = Math.max(end - CHUNK, count); i < end && i < length; i++) {
        const score = sign * values[start + i];
        if (!(score <= scores[0] || this.isWorse(score, i, scores[0], places[0]))) this.sink(0, score, i, count);
      }
    }
    for (let end = count - 1; end > 0; end--) {
      const place = places[0];
      this.sink(0, scores[end], places[end], end);
      places[end] = place;
    }
  }

  private isWorse(score: number, place: number, other: number, otherPlace: number): boolean {
    if (score < other) return true;
    if (score > other) return false;
    // NaN is the largest value, and so the best or the worst.
    const isLost = Number.isNaN(score);
    return isLost === Number.isNaN(other) ? place > otherPlace : isLost === this.sign < 0;
  }

  /** Puts an entry in the hole at `from`, or as far below it as it belongs. */
  private sink(from: number, score: number, place: number, end: number): void {
    const { places, scores } = this;
    let hole = from;
    for (let child = 2 * hole + 1; child < end; hole = child, child = 2 * hole + 1) {
      if (child + 1 < end && this.isWorse(scores[child + 1], places[child + 1], scores[child], places[child])) child++;
      if (this.isWorse(score, place, scores[child], places[child])) break;
      scores[hole] = scores[child];
      places[hole] = places[child];
    }
    scores[hole] = score;
    places[hole] = place;
  }
}

/** Writes the first indices that `argsortKernel` would, as many as the output has along the axis. */
export function topKernel({ axis, descending }: Ordering, x: View, output: View): void {
  if (sizeOf(output.shape) === 0) return;
  const [length, count] = [x.shape[axis], output.shape[axis]];
  if (x.dtype === "int64" || length < LEAST_SURPLUS * count) {
    const order = count === length ? output : temporary("int32", x.shape);
    argsortKernel({ axis, descending }, x, order);
    if (order !== output) copyKernel(narrowView(order, axis, 0, count), output);
    return;
  }
  const rows = rowsOf(x, axis, orderedTypeOf(x.dtype));
  const chunks = relayout(rows, [rows.shape[0], Math.floor(length / CHUNK), CHUNK], [length, CHUNK, 1]);
  const extremes = temporary(rows.dtype, chunks.shape.with(2, 1));
  reduceKernel({ kind: descending ? "max" : "min", axes: [2] }, [chunks], extremes);
  writeRows(output, axis, "int32", (tops) =>
    onHost([rows, extremes], [tops], () => {
      const [values, bests] = [rows, extremes].map(({ storage }) => storage.array as NumberArray);
      const best = new Best(count, descending ? 1 : -1);
      for (let row = 0; row < rows.shape[0]; row++) {
        best.select(values, rows.offset + row * length, length, bests, extremes.offset + row * chunks.shape[1]);
        (tops.storage.array as Int32Array).set(best.places, tops.offset + row * count);
      }
    }),
  );
}
