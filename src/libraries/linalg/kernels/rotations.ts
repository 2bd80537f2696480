// Plane rotations of pairs of rows. In a large matrix they are logged as an iteration finds them and applied many at a
// time, a narrow band of columns after another, so that each band stays in the cache.
import { range } from "../../../core/shape.js";
import { narrowView, type View } from "../../../core/view.js";
import { kernelFor } from "../../../engines/kernel-cache.js";
import { launch, temporary } from "../../../engines/launch.js";
import { sweep } from "../../../kernels/stream/sweep.js";
import type { KernelBuilder } from "../../../language/builder.js";
import { rotateRows } from "./loops.js";
import { isLarge, type Matrix } from "./matrix.js";
import { conjugated, type Entries, lessProduct, Place } from "./planes.js";

const MOST_LOGGED = 2 ** 15;
/** The vectors in a row of a band, over all planes. */
const BAND_VECTORS = 4;
/** The cosine, and the two parts of the sine. */
const ANGLE_NUMBERS = 3;

function buildRotations(k: KernelBuilder, parts: number, hasComplexSines: boolean, isStrided: boolean): void {
  const rowSize = BAND_VECTORS * k.lanes;
  const width = rowSize / parts;
  const first = k.block().mul(width);
  const band = new Place(range(parts).map((part) => k.local("band").at(part * width)));
  const copyBand = (isInward: boolean): void =>
    k.for(0, k.int("rows"), 1, (row) => {
      const step = k.int("columnStep");
      const outside = Place.of(k, "update", "matrix", parts).at(row.mul(k.int("rowStep")).add(first.mul(step)));
      const inside = band.at(row.mul(rowSize));
      if (isInward) for (const v of range(BAND_VECTORS)) inside.planes[0].at(v * k.lanes).store(0);
      sweep(k, k.int("columns").sub(first).min(width), 1, (span) => {
        const { planes } = outside.at(span.start.mul(step));
        if (isInward)
          inside.write(
            span,
            planes.map((plane) => (isStrided ? plane.loadStrided(step, span.count) : plane.load(span.count))),
          );
        else {
          for (const [part, entries] of inside.read(span).entries()) {
            if (isStrided) planes[part].storeStrided(step, entries, span.count);
            else planes[part].store(entries, span.count);
          }
        }
      });
    });
  copyBand(true);
  k.for(0, k.int("count"), 1, (i) => {
    const pair = k.input("pairs", "int32").at(i.mul(2));
    const angle = k.input("angles").at(i.mul(ANGLE_NUMBERS));
    const [a, b] = [0, 1].map((side) => band.at(pair.at(side).loadInt().mul(rowSize)));
    const [cos, ...sin] = range(hasComplexSines ? 3 : 2).map((j) => angle.at(j).loadSplat());
    const opposite = sin.map((part) => part.neg());
    const turned = (own: Entries, factor: Entries, other: Entries): Entries => {
      const kept = own.map((part) => part.mul(cos));
      return hasComplexSines
        ? lessProduct(kept, factor, other)
        : kept.map((part, j) => factor[0].negMulAdd(other[j], part));
    };
    for (const v of range(BAND_VECTORS / parts)) {
      const [x, y] = [a, b].map((row) => row.at(v * k.lanes).load());
      a.at(v * k.lanes).store(turned(x, opposite, y));
      b.at(v * k.lanes).store(turned(y, conjugated(sin), x));
    }
  });
  copyBand(false);
}

/** Rotations that are yet to be applied: the two rows of each, and its angle. */
export interface Log {
  readonly pairs: View;
  readonly angles: View;
  readonly capacity: number;
}

/** Room for so many rotations. */
export const logFor = (capacity: number): Log => ({
  pairs: temporary("int32", [2 * capacity]),
  angles: temporary("float64", [ANGLE_NUMBERS * capacity]),
  capacity,
});

/** Rotates the rows of a matrix, which may be a transposed view. */
export class Rotations {
  private readonly log: Log | null;
  private count = 0;
  private hasComplexSines = false;

  /** Short-lived ones share a log, one after another. */
  constructor(
    private readonly matrix: Matrix,
    log?: Log,
  ) {
    const { rows, columns } = matrix;
    this.log = isLarge(2 * rows * columns) ? (log ?? logFor(Math.min(MOST_LOGGED, 2 * rows ** 2 + 1))) : null;
  }

  /** As `rotateRows`. */
  rotate(a: number, b: number, cos: number, sin: number, sinIm = 0): void {
    const { log, count } = this;
    if (!log) {
      rotateRows(this.matrix, a, b, cos, sin, sinIm);
      return;
    }
    const pairs = log.pairs.storage.array as Int32Array;
    const angles = log.angles.storage.array as Float64Array;
    pairs[2 * count] = a;
    pairs[2 * count + 1] = b;
    angles[ANGLE_NUMBERS * count] = cos;
    angles[ANGLE_NUMBERS * count + 1] = sin;
    angles[ANGLE_NUMBERS * count + 2] = sinIm;
    if (sinIm !== 0) this.hasComplexSines = true;
    if (++this.count === log.capacity) this.finish();
  }

  /** The matrix, with every rotation so far applied. */
  finish(): Matrix {
    const { matrix, log, count, hasComplexSines } = this;
    if (!log || count === 0) return matrix;
    const { parts, rows, columns, rowStep, columnStep } = matrix;
    const variant = [parts.length, hasComplexSines, columnStep !== 1] as const;
    const kernel = kernelFor("rotations", "float64", `${variant}`, (k) => buildRotations(k, ...variant));
    const rowSize = BAND_VECTORS * kernel.lanes;
    launch(kernel, Math.ceil((columns * parts.length) / rowSize), 8 * count * columns, {
      matrix: parts,
      rows,
      columns,
      rowStep,
      columnStep,
      count,
      pairs: narrowView(log.pairs, 0, 0, 2 * count),
      angles: narrowView(log.angles, 0, 0, ANGLE_NUMBERS * count),
      band: rows * rowSize,
    });
    this.count = 0;
    return matrix;
  }
}
