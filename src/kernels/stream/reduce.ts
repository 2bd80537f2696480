// A pass reduces one axis, in stretches short enough not to drift. Further passes reduce what it leaves, so that the
// sum is a tree whose shape depends on the problem alone.
import { DTYPES, type DType, isInexact, type LaneType } from "../../core/dtype.js";
import { type Shape, sizeOf } from "../../core/shape.js";
import { broadcastSteps, relayout, type View } from "../../core/view.js";
import { kernelFor } from "../../engines/kernel-cache.js";
import { launch, temporary } from "../../engines/launch.js";
import { currentEngine } from "../../engines/select.js";
import { conversion, type Formula } from "../../formulas/formula.js";
import type { KernelBuilder } from "../../language/builder.js";
import { lanesOf, type Stored, storedAs } from "../../language/ir.js";
import type { Int, IntVector } from "../../language/values.js";
import { laneStored, loadNumbers, type Numbers } from "../lane-values.js";
import type { Reduction } from "../plain/reduce.js";
import { vectorFormOf } from "../vector-form.js";
import { type Access, accessFor, inputCursors, stageRow } from "./cursor.js";
import { FOLDS, type Fold, foldLanes, identityOf, intFold, MOST_TERMS } from "./fold.js";
import { NOWHERE } from "./search.js";
import { sweep, waysFor } from "./sweep.js";
import { moveAxis, tilingOf, WalkTile, walkInOrder } from "./tiles.js";

/** The totals of this many columns stay in the nearest cache while rows stream past. */
const MOST_COLUMNS = 1024;

/** A reduction of a formula with one real output. */
export interface VectorReduction {
  readonly kind: Reduction;
  readonly formula: Formula;
  readonly scalars: readonly number[];
  /** Reduces, in place of a bool formula, its positions along the one reduced axis where it holds, else `NOWHERE`. */
  readonly ofPositions?: boolean;
}

interface Layout {
  readonly rank: number;
  readonly accesses: readonly Access[];
  readonly stored: Stored;
  readonly ways: number;
}

const termOf = ({ ofPositions }: VectorReduction, [[value]]: Numbers[][], positions: () => IntVector): Numbers =>
  ofPositions ? value.equal(0).selectInts(NOWHERE, positions()) : value;

const foldFor = (k: KernelBuilder, { kind, formula }: VectorReduction): Fold<Numbers> =>
  isInexact(formula.results[0].dtype) ? FOLDS[kind] : intFold(k, kind);

/** The lanes for a pass. Products need the range of 64 bits, and so do sums of integers, but for short ones of small integers. */
function laneTypeFor({ kind, formula }: VectorReduction, isLast: boolean): LaneType {
  const { dtype } = formula.results[0];
  const mayOverflow = kind === "sum" && !isInexact(dtype) && (isLast || DTYPES[dtype].itemsize > 2);
  return kind === "prod" || mayOverflow ? "float64" : vectorFormOf(formula).laneType;
}

/** Reduces each row of a tile to one element. */
function buildAlongRows(k: KernelBuilder, task: VectorReduction, { rank, accesses, stored, ways }: Layout): void {
  const tile = new WalkTile(k, rank);
  const fold = foldFor(k, task);
  const last = task.formula.inputs.length;
  const inputs = inputCursors(tile, task.formula, accesses);
  const output = tile.corner(k.output("output", stored), last, tile.firstRow, tile.across);
  k.for(0, tile.rows, 1, () => {
    const compute = stageRow(tile, task.formula, inputs, "compute");
    const [total] = foldLanes(k, fold, [0, tile.columns], ways, 1, (span) => [
      termOf(task, compute(span), () => span.indices(tile.firstColumn)),
    ]);
    output.store(fold.overLanes(total), 1);
    output.advance(tile.rowStep(last));
    for (const cursor of inputs.values()) cursor.nextRow();
  });
}

/** Reduces each column of a tile to one element. */
function buildDownColumns(k: KernelBuilder, task: VectorReduction, { rank, accesses, stored, ways }: Layout): void {
  const tile = new WalkTile(k, rank);
  const fold = foldFor(k, task);
  const last = task.formula.inputs.length;
  const inputs = inputCursors(tile, task.formula, accesses);
  const output = tile.corner(k.output("output", stored), last, tile.down);
  const totals = k.local("totals", laneStored(k.dtype, stored));
  k.for(0, tile.columns, k.lanes, (i) => totals.at(i).store(identityOf(k, fold)));
  k.for(tile.firstRow, tile.firstRow.add(tile.rows), 1, (row) => {
    const compute = stageRow(tile, task.formula, inputs, "compute");
    sweep(k, tile.columns, ways, (span) => {
      const total = totals.at(span.start).at(span.ahead);
      const term = termOf(task, compute(span), () => row.toInts());
      total.store(fold.combine(term, loadNumbers(total, 1)));
    });
    for (const cursor of inputs.values()) cursor.nextRow();
  });
  const step = tile.columnStep(last);
  k.eachVector(tile.columns, (i: Int, count?: Int) => {
    if (accesses[last] === "dense") output.at(i).store(loadNumbers(totals.at(i), 1), count);
    else output.at(i.mul(step)).storeStrided(step, loadNumbers(totals.at(i), 1), count);
  });
}

/** Reduces the axes of `shape` that have length 1 in the output. At least one of them is longer in `shape`. */
export function reduceOnVectors(task: VectorReduction, shape: Shape, inputs: readonly View[], output: View): void {
  const { kind, formula, scalars } = task;
  const sizes = inputs.map((x) => sizeOf(x.shape.filter((_, axis) => x.steps[axis] !== 0)));
  const steps = [...inputs, output].map((view) => broadcastSteps(view, shape));
  const { target } = currentEngine();
  const lanes = lanesOf(target, laneTypeFor(task, false));
  // Wide vectors pick out every fourth element sooner than they combine their lanes.
  let walk = walkInOrder(shape, steps, Math.max(0, sizes.indexOf(Math.max(...sizes))), lanes >= 8 ? 5 : undefined);
  const across = walk.shape.length - 1;
  const down = walk.shape.length - 2;
  const last = inputs.length;
  const alongRows = walk.steps[last][across] === 0;
  if (!alongRows) {
    const reducedLengths = walk.shape.map((length, axis) => (walk.steps[last][axis] === 0 ? length : 0));
    walk = moveAxis(walk, reducedLengths.lastIndexOf(Math.max(...reducedLengths)), down);
  }

  const { id, cost } = vectorFormOf(formula);
  const ways = waysFor(target, cost);
  const [axis, stretch] = alongRows ? [across, MOST_TERMS * ways * lanes] : [down, MOST_TERMS];
  const leftShape = walk.shape.with(axis, Math.ceil(walk.shape[axis] / stretch));
  const finalShape = walk.shape.map((length, i) => (walk.steps[last][i] === 0 ? 1 : length));
  const final = relayout(output, finalShape, walk.steps[last]);
  const isLast = sizeOf(leftShape) === sizeOf(finalShape);
  const laneType = laneTypeFor(task, isLast);
  const left = isLast ? final : temporary(laneStored(laneType, storedAs(output.dtype)) as DType, leftShape);
  walk.steps[last] = [...left.steps];

  const views = [...inputs, left];
  const tiling = alongRows ? tilingOf(walk, views, stretch) : tilingOf(walk, views, MOST_COLUMNS, stretch);
  const accesses = walk.steps.map((own) => accessFor(own[across]));
  const layout: Layout = { rank: walk.shape.length, accesses, stored: storedAs(left.dtype), ways };
  const variant = `${id} ${alongRows} ${task.ofPositions} ${layout.rank} ${accesses} ${layout.stored}`;
  const kernel = kernelFor(formula.name === "copy" ? kind : `${kind} of ${formula.name}`, laneType, variant, (k) =>
    (alongRows ? buildAlongRows : buildDownColumns)(k, task, layout),
  );
  const work = sizeOf(shape) * (2 * inputs.length + cost);
  launch(kernel, tiling.blocks, work, { inputs, output: left, scalars, totals: MOST_COLUMNS }, tiling);
  if (isLast) return;
  reduceOnVectors({ kind, formula: conversion(left.dtype, left.dtype), scalars }, leftShape, [left], final);
}
