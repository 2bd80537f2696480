// The vector kernels of the factorizations that are too thin for a matrix product. Each works on whole rows.

import { kernelFor } from "../../../engines/kernel-cache.js";
import { type Arguments, launch } from "../../../engines/launch.js";
import { eachRow, rowBlocks, sumRow } from "../../../kernels/rows/rows.js";
import { sweep } from "../../../kernels/stream/sweep.js";
import type { KernelBuilder } from "../../../language/builder.js";
import type { Int, Pointer, Vector } from "../../../language/values.js";
import type { Matrix } from "./matrix.js";

/** Emits `target -= factor × source` along a row. */
export function subtractMultiple(
  k: KernelBuilder,
  length: Int,
  target: Pointer,
  factor: Vector,
  source: Pointer,
): void {
  sweep(k, length, 4, (span) => span.store(target, factor.negMulAdd(span.load(source), span.load(target))));
}

const dot = (k: KernelBuilder, length: Int, a: Pointer, b: Pointer): Vector =>
  sumRow(k, length, 3, 1, (span) => [span.load(a).mul(span.load(b))])[0];

function launchRows(
  name: string,
  access: "input" | "update",
  matrix: Matrix,
  named: Arguments,
  body: (k: KernelBuilder, row: Int, entries: Pointer, columns: Int) => void,
): void {
  const kernel = kernelFor(name, "float64", "", (k) =>
    eachRow(k, (row, _, columns) => body(k, row, k[access]("matrix").at(row.mul(k.int("rowStep"))), columns)),
  );
  const blocks = rowBlocks(matrix.rows, matrix.columns);
  launch(kernel, blocks.blocks, 8 * matrix.rows * matrix.columns, { matrix, rowStep: matrix.rowStep }, named, blocks);
}

/** Multiplies each row by the reflection I − τ vᵀv. */
export function reflectRows(matrix: Matrix, v: Matrix, tau: number): void {
  launchRows("reflect", "update", matrix, { v, tau }, (k, _, entries, columns) =>
    subtractMultiple(k, columns, entries, dot(k, columns, entries, k.input("v")).mul(k.number("tau")), k.input("v")),
  );
}

/** Writes the product of each row with `v` to the row vector `products`. */
export function dotRows(matrix: Matrix, v: Matrix, products: Matrix): void {
  launchRows("dots", "input", matrix, { v, products }, (k, row, entries, columns) =>
    k
      .output("products")
      .at(row)
      .store(dot(k, columns, entries, k.input("v")), 1),
  );
}

/** Takes off vᵀw + wᵀv. */
export function subtractSymmetric(matrix: Matrix, v: Matrix, w: Matrix): void {
  launchRows("symmetric update", "update", matrix, { v, w }, (k, row, entries, columns) => {
    const vectors = [k.input("v"), k.input("w")];
    const [a, b] = vectors.map((vector) => vector.at(row).loadSplat());
    sweep(k, columns, 2, (span) =>
      span.store(entries, span.load(entries).sub(a.mul(span.load(vectors[1])).add(b.mul(span.load(vectors[0]))))),
    );
  });
}

/** Takes off vᵀw. */
export function subtractOuter(matrix: Matrix, v: Matrix, w: Matrix): void {
  launchRows("outer update", "update", matrix, { v, w }, (k, row, entries, columns) =>
    subtractMultiple(k, columns, entries, k.input("v").at(row).loadSplat(), k.input("w")),
  );
}
