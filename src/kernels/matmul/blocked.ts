// The kernel of a matrix product. A block is some rows and columns of one matrix of the output, taken in chunks along
// the depth: the chunk of the right factor stays in the second-level cache while the left factor's rows pass by.
import { isHalf } from "../../core/dtype.js";
import type { Arguments } from "../../engines/launch.js";
import type { Formula } from "../../formulas/formula.js";
import type { KernelBuilder } from "../../language/builder.js";
import { type Stored, storedAs } from "../../language/ir.js";
import type { Int, Pointer, Vector } from "../../language/values.js";
import { stageFormula } from "../emit-formula.js";
import { laneStored, loadNumbers } from "../lane-values.js";
import { multiplyByDots } from "./dots.js";
import { storeAlong } from "./entries.js";
import { MATRIX_TILE, multiplyByMatrices } from "./matrices.native.js";
import { type MatrixPointer, shifted, times } from "./matrix-pointer.js";
import { copyRows, copyStrip, pack, packPairs, pairsOf } from "./pack.js";
import { type Order, Stacks } from "./stack.js";
import { inPlace, multiply, type Panels, type Product, type RegisterTile, stripOf } from "./tile.js";

/**
 * How the right factor is read: through a packed copy, through one of pairs of bfloat16 for vectors or for a matrix
 * unit, where it lies, or along the depth.
 */
export type Method = "packed" | "pairs" | "matrices" | "direct" | "dots";

/** The part of the right factor that a block works on. */
export interface Part {
  readonly row: Int;
  readonly column: Int;
  readonly depth: Int;
  readonly columns: Int;
}

/** Reads a right factor that is stored in a form of its own, for the matrix unit. */
export interface Decoder {
  /** Tells its kernels from another's. */
  readonly key: string;
  /** What `decode` declares. */
  readonly arguments: Arguments;
  /** Emits what fills the local "panels" with pairs of bfloat16. `b` starts at the part's first column. */
  decode(k: KernelBuilder, b: MatrixPointer, part: Part): Panels;
}

/** All that a product's kernel depends on. */
export interface Variant {
  readonly method: Method;
  readonly tile: RegisterTile;
  readonly batchRank: number;
  /** Of the views: the two factors, the formula's other inputs, then the outputs. */
  readonly orders: readonly Order[];
  /** Of the two factors, and of the sums. */
  readonly types: readonly [a: Stored, b: Stored, sums: Stored];
  /** Whether each strip of the left factor is read from a copy, and in which order that is. */
  readonly strips: "rowMajor" | "columnMajor" | null;
  /** Whether a right factor that is read where it lies is too large to be in the cache. */
  readonly streams: boolean;
  /** For dots: whether each column of the right factor begins where the last ended. */
  readonly isDense: boolean;
  /** With a formula, sums collect in local memory and pass through it. Without, they go straight to the output. */
  readonly formula: Formula | null;
  readonly decoder?: Decoder;
}

/** Applies the formula to rows of sums. `all` holds its inputs, then its outputs. */
function finishRows(k: KernelBuilder, formula: Formula, all: readonly MatrixPointer[], rows: Int, columns: Int): void {
  const emit = stageFormula(k, formula);
  const [dtype] = formula.inputs;
  k.for(0, rows, 1, (row) => {
    const starts = all.map((matrix) => shifted(matrix, row, 0).start);
    k.eachVector(columns, (column, count) => {
      const place = (i: number) => starts[i].at(times(all[i].columnStep, column));
      const results = emit((i) => {
        const entries = loadNumbers(place(i), all[i].columnStep, count);
        return i === 0 && isHalf(dtype) ? (entries as Vector).roundTo(dtype) : entries;
      });
      for (const [index, [result]] of results.entries()) {
        const i = formula.inputs.length + index;
        storeAlong(place(i), all[i].columnStep, result, count);
      }
    });
  });
}

/** Emits the copies through which the tiles read one chunk of the factors. */
function stageFactors(
  k: KernelBuilder,
  { method, tile, orders, types, strips, streams }: Variant,
  { a, depth, columns }: Pick<Product, "a" | "depth" | "columns">,
  b: MatrixPointer,
): Pick<Product, "a" | "b" | "depth" | "approach"> {
  const width = tile.vectors * k.lanes;
  const room = (name: string): Pointer => k.local(name, laneStored(k.dtype, types[2]));
  if (method === "pairs") {
    const pairs = depth.shiftRight(1);
    const panels = packPairs(k, b, pairs, columns, k.local("panels", "int32"), width);
    return { a: pairsOf(a), b: panels, depth: pairs, approach: "prefetch" };
  }
  const panels =
    method === "direct"
      ? { ...inPlace(k, tile, b), lead: streams ? width : undefined }
      : pack(k, b, depth, columns, room("panels"), width);
  const copy = strips === "rowMajor" ? copyRows : copyStrip;
  const approach = (strip: MatrixPointer, height: number): MatrixPointer =>
    copy(k, strip, height, depth, room("strip"));
  return { a, b: panels, depth, approach: strips ? approach : orders[0] === "rowMajor" ? "prefetch" : undefined };
}

/** Builds the kernel. Its arguments are those of `stackArguments`, and a `Blocking`. */
export function buildProduct(k: KernelBuilder, variant: Variant): void {
  const { method, batchRank, orders, types, formula } = variant;
  const rest = k.block().div(k.int("columnParts"));
  const column = k
    .block()
    .sub(rest.mul(k.int("columnParts")))
    .mul(k.int("blockColumns"));
  const item = rest.div(k.int("rowParts"));
  const row = rest.sub(item.mul(k.int("rowParts"))).mul(k.int("blockRows"));
  const rows = k.int("rows").sub(row).min(k.int("blockRows"));
  const columns = k.int("columns").sub(column).min(k.int("blockColumns"));

  const stacks = new Stacks(k, batchRank, item);
  const a = shifted(stacks.matrix(0, k.input("views", types[0], 0), orders[0]), row, 0);
  const b = shifted(stacks.matrix(1, k.input("views", types[1], 1), orders[1]), 0, column);
  const others = (first: Int): MatrixPointer[] => {
    const [, ...inputs] = formula?.inputs ?? [];
    const stored = formula ? [...inputs, ...formula.results.map(({ dtype }) => dtype)].map(storedAs) : [types[2]];
    return stored.map((type, i) => {
      const start = k[i < inputs.length ? "input" : "output"]("views", type, i + 2);
      return shifted(stacks.matrix(i + 2, start, orders[i + 2]), first, column);
    });
  };

  const done = k.counter(0);
  k.while(done.less(k.int("depth")), () => {
    const depth = k.int("depth").sub(done).min(k.int("chunk"));
    const c: MatrixPointer = formula
      ? { start: k.local("sums"), rowStep: k.int("sumsStep"), columnStep: 1 }
      : others(row)[0];
    const stripStep = formula ? k.int("stripStep") : undefined;
    const product = { a: shifted(a, 0, done), c, stripStep, rows, columns, depth, adds: done };
    const right = shifted(b, done, 0);
    const finish = (first: Int, height: Int): void => {
      if (!formula) return;
      k.if(done.add(depth).equal(k.int("depth")), () => {
        finishRows(k, formula, [{ ...c, start: stripOf(product, first) }, ...others(row.add(first))], height, columns);
      });
    };
    if (method === "dots")
      multiplyByDots(k, { ...product, b: right, lookahead: { lead: k.int("lead"), isDense: variant.isDense } }, finish);
    else if (method === "matrices") {
      const panels =
        variant.decoder?.decode(k, b, { row: done, column, depth, columns }) ??
        packPairs(k, right, depth.shiftRight(1), columns, k.local("panels", "int32"), MATRIX_TILE);
      multiplyByMatrices(k, { ...product, b: panels }, finish);
    } else {
      const alongside = formula ? others(row).filter(({ columnStep }) => columnStep === 1) : [];
      multiply(k, variant.tile, { ...product, ...stageFactors(k, variant, product, right), alongside }, finish);
    }
    done.set(done.add(depth));
  });
}
