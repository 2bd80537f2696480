// The kernel of a matrix product. A block is some rows and columns of one matrix of the output, taken in chunks along
// the depth: the chunk of the right factor stays in the second-level cache while the left factor's rows pass by.
import type { Formula } from "../../formulas/formula.js";
import type { KernelBuilder } from "../../language/builder.js";
import { storedAs } from "../../language/ir.js";
import type { Int } from "../../language/values.js";
import { stageFormula } from "../emit-formula.js";
import { loadNumbers } from "../lane-values.js";
import { multiplyByDots } from "./dots.js";
import { copyStrip, pack, storeAlong } from "./pack.js";
import { type Order, Stacks } from "./stack.js";
import { inPlace, type Matrix, multiply, shifted, stripOf, type Tile, times } from "./tile.js";

/** How the right factor is read: through a packed copy, where it lies, or along the depth. */
export type Method = "packed" | "direct" | "dots";

/** All that a product's kernel depends on. */
export interface Variant {
  readonly method: Method;
  readonly tile: Tile;
  readonly batchRank: number;
  /** Of the views: the two factors, the formula's other inputs, then the outputs. */
  readonly orders: readonly Order[];
  /** Whether each strip of the left factor is read from a copy. */
  readonly copiesStrips: boolean;
  /** With a formula, sums collect in local memory and pass through it. Without, they go straight to the output. */
  readonly formula: Formula | null;
}

/** Applies the formula to rows of sums. `all` holds its inputs, then its outputs. */
function finishRows(k: KernelBuilder, formula: Formula, all: readonly Matrix[], rows: Int, columns: Int): void {
  const emit = stageFormula(k, formula);
  k.for(0, rows, 1, (row) => {
    const starts = all.map((matrix) => shifted(matrix, row, 0).start);
    k.eachVector(columns, (column, count) => {
      const place = (i: number) => starts[i].at(times(all[i].columnStep, column));
      const results = emit((i) => loadNumbers(place(i), all[i].columnStep, count));
      for (const [index, [result]] of results.entries()) {
        const i = formula.inputs.length + index;
        storeAlong(place(i), all[i].columnStep, result, count);
      }
    });
  });
}

/** Builds the kernel. Its arguments are those of `stackArguments`, and a `Blocking`. */
export function buildProduct(
  k: KernelBuilder,
  { method, tile, batchRank, orders, formula, copiesStrips }: Variant,
): void {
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
  const a = shifted(stacks.matrix(0, k.input("views", k.dtype, 0), orders[0]), row, 0);
  const b = shifted(stacks.matrix(1, k.input("views", k.dtype, 1), orders[1]), 0, column);
  const others = (first: Int): Matrix[] => {
    const [, ...inputs] = formula?.inputs ?? [];
    const dtypes = [...inputs, ...(formula?.results ?? [k]).map(({ dtype }) => dtype)];
    return dtypes.map((dtype, i) => {
      const start = k[i < inputs.length ? "input" : "output"]("views", storedAs(dtype), i + 2);
      return shifted(stacks.matrix(i + 2, start, orders[i + 2]), first, column);
    });
  };

  const done = k.counter(0);
  k.while(done.less(k.int("depth")), () => {
    const depth = k.int("depth").sub(done).min(k.int("chunk"));
    const c: Matrix = formula ? { start: k.local("sums"), rowStep: k.int("sumsStep"), columnStep: 1 } : others(row)[0];
    const stripStep = formula ? k.int("stripStep") : undefined;
    const product = { a: shifted(a, 0, done), c, stripStep, rows, columns, depth, adds: done };
    const right = shifted(b, done, 0);
    const finish = (first: Int, height: Int): void => {
      if (!formula) return;
      k.if(done.add(depth).equal(k.int("depth")), () => {
        finishRows(k, formula, [{ ...c, start: stripOf(product, first) }, ...others(row.add(first))], height, columns);
      });
    };
    if (method === "dots") multiplyByDots(k, product, right, finish);
    else {
      const width = tile.vectors * k.lanes;
      const panels =
        method === "direct" ? inPlace(k, tile, right) : pack(k, right, depth, columns, k.local("panels"), width);
      const copy = (strip: Matrix, height: number): Matrix => copyStrip(k, strip, height, depth, k.local("strip"));
      const approach = copiesStrips ? copy : orders[0] === "rowMajor" ? "prefetch" : undefined;
      const alongside = formula ? others(row).filter(({ columnStep }) => columnStep === 1) : [];
      multiply(k, tile, { ...product, b: panels, approach, alongside }, finish);
    }
    done.set(done.add(depth));
  });
}
