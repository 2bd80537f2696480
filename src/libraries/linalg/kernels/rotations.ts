// Plane rotations of pairs of rows. They are logged as an iteration finds them and applied many at a time, a narrow
// band of columns after another, so that each band stays in the cache.
import { range } from "../../../core/shape.js";
import { allocateView, narrowView } from "../../../core/view.js";
import { kernelFor } from "../../../engines/kernel-cache.js";
import { launch } from "../../../engines/launch.js";
import { sweep } from "../../../kernels/stream/sweep.js";
import type { KernelBuilder } from "../../../language/builder.js";
import type { Matrix } from "./matrix.js";

const MOST_LOGGED = 2 ** 15;
const BAND_VECTORS = 4;

function buildRotations(k: KernelBuilder): void {
  const width = BAND_VECTORS * k.lanes;
  const [first, band] = [k.block().mul(width), k.local("band")];
  const copyBand = (isInward: boolean): void =>
    k.for(0, k.int("rows"), 1, (row) => {
      const outside = k.update("matrix").at(row.mul(k.int("rowStep")).add(first));
      const inside = band.at(row.mul(width));
      if (isInward) for (const v of range(BAND_VECTORS)) inside.at(v * k.lanes).store(0);
      sweep(k, k.int("columns").sub(first).min(width), 1, (span) =>
        span.store(isInward ? inside : outside, span.load(isInward ? outside : inside)),
      );
    });
  copyBand(true);
  k.for(0, k.int("count").mul(2), 2, (at) => {
    const pair = k.input("pairs", "int32").at(at);
    const angle = k.input("angles").at(at);
    const [a, b] = [0, 1].map((i) => band.at(pair.at(i).loadInt().mul(width)));
    const [cos, sin] = [angle.loadSplat(), angle.at(1).loadSplat()];
    for (const v of range(BAND_VECTORS)) {
      const [x, y] = [a, b].map((row) => row.at(v * k.lanes).load());
      a.at(v * k.lanes).store(sin.mulAdd(y, cos.mul(x)));
      b.at(v * k.lanes).store(sin.negMulAdd(x, cos.mul(y)));
    }
  });
  copyBand(false);
}

/** √(a² + b²). `Math.hypot` is several times slower, and is needed only where a square would vanish. */
export function lengthOf(a: number, b: number): number {
  const square = a * a + b * b;
  return square > 1e-280 ? Math.sqrt(square) : Math.hypot(a, b);
}

/** Rotates the rows of a matrix. */
export class Rotations {
  private readonly capacity: number;
  private readonly pairs;
  private readonly angles;
  private count = 0;

  constructor(private readonly matrix: Matrix) {
    this.capacity = Math.min(MOST_LOGGED, 4 * matrix.rows ** 2 + 1);
    this.pairs = allocateView("int32", [2 * this.capacity]);
    this.angles = allocateView("float64", [2 * this.capacity]);
  }

  /** Row a becomes cos × a + sin × b, and row b becomes cos × b − sin × a. */
  rotate(a: number, b: number, cos: number, sin: number): void {
    const pairs = this.pairs.storage.array as Int32Array;
    const angles = this.angles.storage.array as Float64Array;
    const at = 2 * this.count;
    pairs[at] = a;
    pairs[at + 1] = b;
    angles[at] = cos;
    angles[at + 1] = sin;
    if (++this.count === this.capacity) this.finish();
  }

  /** The matrix, with every rotation so far applied. */
  finish(): Matrix {
    const { matrix, count } = this;
    const { rows, columns, rowStep } = matrix;
    const kernel = kernelFor("rotations", "float64", "", buildRotations);
    const width = BAND_VECTORS * kernel.lanes;
    const [pairs, angles] = [this.pairs, this.angles].map((log) => narrowView(log, 0, 0, 2 * count));
    if (count > 0) {
      launch(kernel, Math.ceil(columns / width), 8 * count * columns, {
        matrix,
        rows,
        columns,
        rowStep,
        count,
        pairs,
        angles,
        band: rows * width,
      });
    }
    this.count = 0;
    return matrix;
  }
}
