import { DTYPES, isLaneType, type LaneType } from "../core/dtype.js";
import { sizeOf } from "../core/shape.js";
import { coalesce, partView, type View } from "../core/view.js";
import { kernelFor } from "../engines/kernel-cache.js";
import { launch, onHost, temporary } from "../engines/launch.js";
import type { KernelBuilder } from "../language/builder.js";
import { copyKernel } from "./map.js";
import { gatherPlainly, scatterPlainly } from "./plain/indexing.js";
import { repaysKernel } from "./stream/choice.js";
import { sweep } from "./stream/sweep.js";

/** Shorter rows are moved as quickly one element at a time. */
const LEAST_COLUMNS = 8;
/** More rows than this are added up in float64, since all of them may go to one place. */
const MOST_FLOAT32_ROWS = 1024;
const BLOCK_ELEMENTS = 4096;

/** Indices that each stand for a whole row of neighbours, in a table and in a list. */
type Rows = {
  readonly count: number;
  readonly columns: number;
  readonly tableStep: number;
  readonly listStep: number;
  readonly indexStep: number;
};

function rowsOf(axis: number, table: View, indices: View, list: View): Rows | null {
  if (!isLaneType(table.dtype) || !repaysKernel(sizeOf(list.shape))) return null;
  const { shape, steps } = coalesce(list.shape.with(axis, 1), [table.steps, indices.steps, list.steps]);
  if (shape.length > 1 || shape[0] < LEAST_COLUMNS || steps.join() !== "1,0,1") return null;
  const [tableStep, indexStep, listStep] = [table, indices, list].map((view) => view.steps[axis]);
  return { count: list.shape[axis], columns: shape[0], tableStep, listStep, indexStep };
}

function buildGather(k: KernelBuilder): void {
  const first = k.block().mul(k.int("blockRows"));
  k.for(first, first.add(k.int("blockRows")).min(k.int("count")), 1, (row) => {
    const index = k
      .input("indices", "int32")
      .at(row.mul(k.int("indexStep")))
      .loadInt();
    const from = k.input("table").at(index.mul(k.int("tableStep")));
    const to = k.output("list").at(row.mul(k.int("listStep")));
    sweep(k, k.int("columns"), 4, (span) => span.store(to, span.load(from)));
  });
}

/** A block takes some columns of every row in order, so that no two threads add to one place. */
function buildScatter(k: KernelBuilder, stored: LaneType): void {
  const first = k.block().mul(k.int("blockColumns"));
  const columns = k.int("columns").sub(first).min(k.int("blockColumns"));
  const table = k.update("table").at(first);
  const list = k.input("list", stored).at(first);
  k.for(0, k.int("count"), 1, (row) => {
    const index = k
      .input("indices", "int32")
      .at(row.mul(k.int("indexStep")))
      .loadInt();
    const to = table.at(index.mul(k.int("tableStep")));
    const from = list.at(row.mul(k.int("listStep")));
    sweep(k, columns, 4, (span) => span.store(to, span.load(to).add(span.load(from))));
  });
}

/**
 * `takeAlongAxis`. The int32 `indices` are in range and have the row-major output's shape, and so has `x` but along
 * `axis`. Both are often broadcast: indices with a last step of 0 pick whole rows.
 */
export function gatherKernel(axis: number, x: View, indices: View, output: View): void {
  if (sizeOf(output.shape) === 0) return;
  const rows = rowsOf(axis, x, indices, output);
  if (rows) {
    const blockRows = Math.ceil(BLOCK_ELEMENTS / rows.columns);
    const kernel = kernelFor("gather", x.dtype as LaneType, "", buildGather);
    const named = { blockRows, table: x, indices, list: output };
    launch(kernel, Math.ceil(rows.count / blockRows), 4 * sizeOf(output.shape), rows, named);
    return;
  }
  onHost([x, indices], [output], () => {
    for (let part = 0; part < DTYPES[x.dtype].width; part++) {
      gatherPlainly(axis, partView(x, part), indices, partView(output, part));
    }
  });
}

/**
 * The reverse of `gatherKernel`: the output is `x` with `values` added at `indices`, which share their shape. The
 * kind "max" keeps the largest instead, and is for int32 only.
 */
export function scatterKernel(
  kind: "sum" | "max",
  axis: number,
  x: View,
  indices: View,
  values: View,
  output: View,
): void {
  const rows = sizeOf(values.shape) > 0 && rowsOf(axis, output, indices, values);
  if (rows) {
    const isWidened = x.dtype === "float32" && rows.count > MOST_FLOAT32_ROWS;
    const table = isWidened ? temporary("float64", output.shape) : output;
    const stored = x.dtype as LaneType;
    copyKernel(x, table);
    const kernel = kernelFor("scatter", table.dtype as LaneType, stored, (k) => buildScatter(k, stored));
    const named = { blockColumns: 64, table, indices, list: values };
    launch(kernel, Math.ceil(rows.columns / 64), 6 * sizeOf(values.shape), rows, named);
    if (isWidened) copyKernel(table, output);
    return;
  }
  onHost([x, indices, values], [output], () => {
    for (let part = 0; part < DTYPES[x.dtype].width; part++) {
      scatterPlainly(kind, axis, partView(x, part), indices, partView(values, part), partView(output, part));
    }
  });
}
