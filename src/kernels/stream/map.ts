import { DTYPES, type DType, isComplex } from "../../core/dtype.js";
import { sizeOf } from "../../core/shape.js";
import { broadcastSteps, isFlat, relayout, type View, type Walk } from "../../core/view.js";
import { kernelFor } from "../../engines/kernel-cache.js";
import { launch } from "../../engines/launch.js";
import { conversion, type Formula } from "../../formulas/formula.js";
import type { KernelBuilder } from "../../language/builder.js";
import { storedAs } from "../../language/ir.js";
import { vectorFormOf } from "../vector-form.js";
import { type Access, accessFor, Cursor, inputCursors, isStepped, stageRow, TURNED_SIDE } from "./cursor.js";
import { shortcutFor } from "./shortcuts.js";
import { sweep, waysFor } from "./sweep.js";
import { moveAxis, TILE_ELEMENTS, type Tiling, tilingOf, WalkTile, walkInOrder } from "./tiles.js";

/** With fewer rows than this, most of a transposition would be wasted. */
const LEAST_TURNED_ROWS = 8;
const LINE_BYTES = 64;

/** The rows of a square tile are too short for the processor to fetch ahead by itself. */
function prefetchOutput(tile: WalkTile, { inputs, results: [{ dtype }] }: Formula): void {
  const { k } = tile;
  const { itemsize, width } = DTYPES[dtype];
  const row = tile.corner(k.output("outputs", storedAs(dtype), 0), inputs.length);
  k.for(0, tile.rows, 1, () => {
    k.for(0, tile.columns, LINE_BYTES / itemsize, (column) => row.at(column.mul(width)).prefetch());
    row.advance(tile.rowStep(inputs.length));
  });
}

function buildMap(k: KernelBuilder, formula: Formula, rank: number, accesses: readonly Access[]): void {
  k.shortcut = shortcutFor(formula);
  const tile = new WalkTile(k, rank);
  const first = formula.inputs.length;
  if (accesses.includes("turned") && accesses[first] === "dense" && k.target.isNative) prefetchOutput(tile, formula);
  const inputs = inputCursors(tile, formula, accesses);
  const outputs = formula.results.map(({ dtype }, i) => {
    const operand = first + i;
    return new Cursor(tile, k.output("outputs", storedAs(dtype), i), operand, dtype, accesses[operand]);
  });
  const ways = accesses.some(isStepped) ? 1 : waysFor(k.target, vectorFormOf(formula).cost);
  k.for(0, tile.rows, 1, () => {
    const compute = stageRow(tile, formula, inputs);
    sweep(k, tile.columns, ways, (span) => {
      for (const [i, value] of compute(span).entries()) outputs[i].store(span, value);
    });
    for (const cursor of [...inputs.values(), ...outputs]) cursor.nextRow();
  });
}

/** An axis along which some operand's elements lie closer together than along the columns, or -1. */
function crossAxisOf({ steps }: Walk): number {
  for (const own of steps) {
    const sizes = own.map(Math.abs);
    const least = Math.min(...sizes.filter((size) => size > 0));
    if (least < sizes[sizes.length - 1]) return sizes.indexOf(least);
  }
  return -1;
}

function plan(views: readonly View[], firstOutput: number): [Tiling, Access[]] {
  const { shape } = views[firstOutput];
  const size = sizeOf(shape);
  if (views.every((view) => isFlat(view, size))) {
    const steps = views.map((view) => [0, sizeOf(view.shape) === size ? 1 : 0]);
    return [tilingOf({ shape: [1, size], steps }, views, TILE_ELEMENTS), steps.map(([, step]) => accessFor(step))];
  }
  const ordered = walkInOrder(
    shape,
    views.map((view) => broadcastSteps(view, shape)),
    firstOutput,
  );
  const across = ordered.shape.length - 1;
  const down = ordered.shape.length - 2;
  const accesses = ordered.steps.map((own) => accessFor(own[across]));
  const crossAxis = crossAxisOf(ordered);
  if (crossAxis < 0) return [tilingOf(ordered, views, TILE_ELEMENTS), accesses];

  // Square tiles use each cache line of every operand whole.
  const walk = moveAxis(ordered, crossAxis, down);
  const rows = walk.shape[down];
  if (rows < LEAST_TURNED_ROWS) return [tilingOf(walk, views, TILE_ELEMENTS / LEAST_TURNED_ROWS, rows), accesses];
  for (let i = 0; i < firstOutput; i++) {
    if (isStepped(accesses[i]) && walk.steps[i][down] === 1 && !isComplex(views[i].dtype)) accesses[i] = "turned";
  }
  return [tilingOf(walk, views, TURNED_SIDE, TURNED_SIDE), accesses];
}

/** These are copied as integers of their size, which need no converting or taking apart. */
const COPIED_AS: Partial<Record<DType, DType>> = { float16: "int16", bfloat16: "int16", complex64: "int64" };

/** `mapKernel` on vectors, for outputs that are not empty. */
export function mapOnVectors(
  given: Formula,
  scalars: readonly number[],
  inputs: readonly View[],
  outputs: readonly View[],
): void {
  const [from] = given.inputs;
  const dtype = COPIED_AS[from] && given === conversion(from, from) ? COPIED_AS[from] : undefined;
  const formula = dtype ? conversion(dtype, dtype) : given;
  const { id, laneType, cost } = vectorFormOf(formula);
  const views = [...inputs, ...outputs].map((view) =>
    dtype ? { ...relayout(view, view.shape, view.steps), dtype } : view,
  );
  const [tiling, accesses] = plan(views, inputs.length);
  const rank = tiling.shape.length;
  const kernel = kernelFor(formula.name, laneType, `map ${id} ${rank} ${accesses}`, (k) =>
    buildMap(k, formula, rank, accesses),
  );
  const turned = inputs.map(() => TURNED_SIDE ** 2);
  const work = sizeOf(tiling.shape) * (2 * views.length + cost);
  launch(kernel, tiling.blocks, work, { inputs, outputs, scalars, turned }, tiling);
}
