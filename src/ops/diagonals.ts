// Ops on the diagonals and triangles of matrices.
import { strict } from "../core/calls.js";
import { checkInteger, checkOptions } from "../core/checks.js";
import { misuse } from "../core/errors.js";
import { checkAxes, checkSize, range } from "../core/shape.js";
import { wholeAxis } from "../core/slicing.js";
import { isContiguous } from "../core/view.js";
import type { Tensor, TensorLike } from "../dispatch/tensor.js";
import { replaceWhere } from "../primitives/arithmetic.js";
import { permute, reshape } from "../primitives/layout.js";
import { copy } from "../primitives/map.js";
import { select } from "../primitives/selection.js";
import { iota } from "../primitives/sequences.js";
import { embed, narrow } from "../primitives/slices.js";
import { add, greater, less } from "./binary.js";
import { rearranged } from "./masks.js";
import { asTensor } from "./operands.js";
import { sum } from "./reductions.js";

function asMatrices(op: string, x: TensorLike): Tensor {
  const source = asTensor(op, x);
  if (source.ndim < 2) throw misuse(op)`it needs at least two axes, got ${source}`;
  return source;
}

function triangle(op: string, x: TensorLike, k: number, isCleared: typeof less): Tensor {
  const source = asMatrices(op, x);
  const [rows, columns] = source.shape.slice(-2);
  const shift = Math.min(Math.max(checkInteger(op, "k", k), -rows), columns);
  const cleared = isCleared(iota(columns, source.device), add(reshape(iota(rows, source.device), [rows, 1]), shift));
  return rearranged(source, (y) => replaceWhere(y, cleared, 0));
}

/** A copy with zeros above diagonal `k` of the last two axes. */
export const tril = /* @__PURE__ */ strict(
  "tril",
  (x: TensorLike, k?: number): Tensor => triangle("tril", x, k ?? 0, greater),
);
/** A copy with zeros below diagonal `k` of the last two axes. */
export const triu = /* @__PURE__ */ strict(
  "triu",
  (x: TensorLike, k?: number): Tensor => triangle("triu", x, k ?? 0, less),
);

/** Which diagonal to take. */
export interface DiagonalOptions {
  /** How far above the main diagonal; 0 by default. */
  offset?: number;
  /** The axis of the rows; 0 by default. */
  axis1?: number;
  /** The axis of the columns; 1 by default. */
  axis2?: number;
}

/** A copy of a diagonal, which becomes the last axis. */
export const diagonal = /* @__PURE__ */ strict("diagonal", (x: TensorLike, options?: DiagonalOptions): Tensor => {
  const source = asMatrices("diagonal", x);
  const { offset = 0, axis1 = 0, axis2 = 1 } = checkOptions("diagonal", options, ["offset", "axis1", "axis2"]);
  checkInteger("diagonal", "offset", offset);
  const axes = checkAxes("diagonal", [axis1, axis2], source);
  const others = range(source.ndim).filter((axis) => !axes.includes(axis));
  const [rows, columns] = axes.map((axis) => source.shape[axis]);
  const length = Math.max(0, Math.min(rows + Math.min(offset, 0), columns - Math.max(offset, 0)));
  return rearranged(source, (y) => {
    if (!isContiguous(y) && length > 0) {
      const picks = [Math.max(-offset, 0), Math.max(offset, 0)].map((start) =>
        narrow(iota(start + length, y.device), 0, start, length),
      );
      return select(y, { stretches: y.shape.map(wholeAxis), shape: y.shape, axes, place: others.length }, picks);
    }
    const flat = reshape(permute(y, [...others, ...axes]), [...others.map((axis) => y.shape[axis]), rows * columns]);
    return copy(narrow(flat, others.length, offset < 0 ? -offset * columns : offset, length, columns + 1));
  });
});

/** The sum of a diagonal. */
export const trace = /* @__PURE__ */ strict(
  "trace",
  (x: TensorLike, options?: DiagonalOptions): Tensor => sum(diagonal(asMatrices("trace", x), options), -1),
);

/** Diagonal `k` of a matrix, or the matrix that has a vector on that diagonal. */
export const diag = /* @__PURE__ */ strict("diag", (x: TensorLike, k?: number): Tensor => {
  const source = asTensor("diag", x);
  const offset = checkInteger("diag", "k", k ?? 0);
  if (source.ndim === 2) return diagonal(source, { offset });
  if (source.ndim !== 1) throw misuse("diag")`it takes a vector or a matrix, got ${source}`;
  const side = source.size + Math.abs(offset);
  checkSize("diag", [side, side]);
  const stretches = [{ start: offset < 0 ? -offset * side : offset, step: side + 1, length: source.size }];
  return rearranged(source, (y) => reshape(embed(y, { shape: [side * side], stretches }), [side, side]));
});
