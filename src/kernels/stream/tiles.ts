// Cuts a walk over any number of axes into tiles, one for each block. Vectors run along the last axis, the columns;
// a tile has some rows of the axis before, and one index of each other axis.
import { DTYPES } from "../../core/dtype.js";
import { range, type Shape } from "../../core/shape.js";
import { coalesce, type View, type Walk } from "../../core/view.js";
import type { KernelBuilder } from "../../language/builder.js";
import type { Int, Pointer } from "../../language/values.js";

/** Enough elements to hide what starting a block costs, and few enough that small tensors still share out evenly. */
export const TILE_ELEMENTS = 4096;
/** With fewer columns than this, gathering along a longer axis beats vectors that are mostly empty. */
const LEAST_COLUMNS = 4;

/** The same walk with one axis in another place. */
export function moveAxis({ shape, steps }: Walk, from: number, to: number): Walk {
  const move = (values: number[]): number[] => values.toSpliced(from, 1).toSpliced(to, 0, values[from]);
  return from === to ? { shape, steps } : { shape: move(shape), steps: steps.map(move) };
}

/** A walk of at least two axes that follows operand `guide` through memory. */
export function walkInOrder(
  shape: Shape,
  steps: readonly (readonly number[])[],
  guide: number,
  leastColumns = LEAST_COLUMNS,
): Walk {
  const reach = (axis: number): number => Math.abs(steps[guide][axis]) || Number.MAX_SAFE_INTEGER;
  const order = range(shape.length).sort((a, b) => reach(b) - reach(a));
  const pick = (values: readonly number[]): number[] => order.map((axis) => values[axis]);
  const walk = coalesce(pick(shape), steps.map(pick));
  if (walk.shape.length === 1) return { shape: [1, walk.shape[0]], steps: walk.steps.map(([step]) => [0, step]) };
  const last = walk.shape.length - 1;
  if (walk.shape[last] >= leastColumns) return walk;
  return moveAxis(walk, walk.shape.lastIndexOf(Math.max(...walk.shape)), last);
}

/** A walk with the size of its tiles. It is among the arguments of a kernel that uses `WalkTile`. */
export type Tiling = {
  readonly shape: Shape;
  /** Each operand's steps in turn, counting the two parts of a complex number. */
  readonly steps: readonly number[];
  readonly tileRows: number;
  readonly tileColumns: number;
  readonly tilesDown: number;
  readonly tilesAcross: number;
  readonly blocks: number;
};

/** Cuts a walk over these views into tiles of at most `columns` by `rows`. */
export function tilingOf({ shape, steps }: Walk, views: readonly View[], columns: number, rows?: number): Tiling {
  const last = shape.length - 1;
  const tileColumns = Math.min(columns, shape[last]);
  const tileRows = Math.min(rows ?? Math.ceil(TILE_ELEMENTS / tileColumns), shape[last - 1]);
  const tilesDown = Math.ceil(shape[last - 1] / tileRows);
  const tilesAcross = Math.ceil(shape[last] / tileColumns);
  let blocks = tilesDown * tilesAcross;
  for (let axis = 0; axis < last - 1; axis++) blocks *= shape[axis];
  const allSteps: number[] = [];
  for (let i = 0; i < views.length; i++) {
    for (const step of steps[i]) allSteps.push(step * DTYPES[views[i].dtype].width);
  }
  return { shape, steps: allSteps, tileRows, tileColumns, tilesDown, tilesAcross, blocks };
}

/** In a kernel, the tile of the block being run. */
export class WalkTile {
  /** Its place among the tiles. */
  readonly down: Int;
  readonly across: Int;
  readonly firstRow: Int;
  readonly firstColumn: Int;
  readonly rows: Int;
  readonly columns: Int;
  private readonly outerIndex: Int[] = [];

  constructor(
    readonly k: KernelBuilder,
    private readonly rank: number,
  ) {
    let rest = k.block();
    const takeDigit = (base: Int, isLast: boolean): Int => {
      const whole = rest;
      if (isLast) return whole;
      rest = whole.div(base);
      return whole.sub(rest.mul(base));
    };
    this.across = takeDigit(k.int("tilesAcross"), false);
    this.down = takeDigit(k.int("tilesDown"), rank === 2);
    for (let axis = rank - 3; axis >= 0; axis--) this.outerIndex[axis] = takeDigit(k.int("shape", axis), axis === 0);
    this.firstRow = this.down.mul(k.int("tileRows"));
    this.firstColumn = this.across.mul(k.int("tileColumns"));
    this.rows = k
      .int("shape", rank - 2)
      .sub(this.firstRow)
      .min(k.int("tileRows"));
    this.columns = k
      .int("shape", rank - 1)
      .sub(this.firstColumn)
      .min(k.int("tileColumns"));
  }

  rowStep(operand: number): Int {
    return this.k.int("steps", (operand + 1) * this.rank - 2);
  }
  columnStep(operand: number): Int {
    return this.k.int("steps", (operand + 1) * this.rank - 1);
  }

  /** A new pointer variable at an operand's first element in the tile, or at another row and column. */
  corner(origin: Pointer, operand: number, row = this.firstRow, column = this.firstColumn): Pointer {
    const index = [...this.outerIndex, row, column];
    const offsets = index.map((at, axis) => at.mul(this.k.int("steps", operand * this.rank + axis)));
    return origin.at(offsets.reduce((sum, offset) => sum.add(offset))).variable();
  }
}
