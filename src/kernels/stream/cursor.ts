// Reads and writes the operands of a tile, row after row, whatever their layout and dtype.
import { type DType, isComplex } from "../../core/dtype.js";
import { range } from "../../core/shape.js";
import type { Formula } from "../../formulas/formula.js";
import type { KernelBuilder } from "../../language/builder.js";
import { storedAs } from "../../language/ir.js";
import type { Int, Pointer, Vector } from "../../language/values.js";
import { stageFormula, type Use } from "../emit-formula.js";
import { choose, laneStored, loadNumbers, type Numbers } from "../lane-values.js";
import type { Span } from "./sweep.js";
import type { WalkTile } from "./tiles.js";

/** Steps so small that loading everything and picking out the wanted elements can beat loading them one by one. */
const SMALL_STEPS = [-1, 2, 3, 4] as const;

/**
 * How an operand lies along the columns: one value for all, neighbours, a small step apart, or any step apart. A
 * "turned" input has its neighbours down the rows, and each tile of it is transposed before use.
 */
export type Access = "fixed" | "dense" | (typeof SMALL_STEPS)[number] | "strided" | "turned";

/** The most rows and columns in a tile that is turned. The launch passes its square as `turned`. */
export const TURNED_SIDE = 64;

/** The access for a step between columns. */
export const accessFor = (step: number): Access =>
  step === 0 ? "fixed" : step === 1 ? "dense" : (SMALL_STEPS.find((small) => small === step) ?? "strided");

/** Whether the elements lie apart, or backward. */
export const isStepped = (access: Access): boolean => access === "strided" || typeof access === "number";

/** Loads whole vectors from the first element to the last, and picks those that are `step` apart. */
function pickEvery(k: KernelBuilder, first: Pointer, step: number): Numbers {
  const { lanes } = k;
  const lowest = Math.min(0, step * (lanes - 1));
  const reach = Math.abs(step) * (lanes - 1) + 1;
  let picked: Numbers | undefined;
  for (let done = 0; done < reach; done += lanes) {
    // The last vector steps back, so as to end with the last element.
    const start = lowest + Math.min(done, reach - lanes);
    const own = loadNumbers(first.at(start), 1).shuffle((lane) => lane * step - start);
    const isNew = k.ints(range(lanes).map((lane) => Number(lane * step >= start))).greater(0);
    picked = picked ? choose(isNew, own, picked) : own;
  }
  return picked as Numbers;
}

/** Transposes an input's tile into local memory. */
function turn(tile: WalkTile, source: Pointer, operand: number): Pointer {
  const { k, rows, columns } = tile;
  const turned = k.local("turned", laneStored(k.dtype, source.stored), operand);
  k.for(0, columns, k.lanes, (column) => {
    k.for(0, rows, k.lanes, (row) => {
      const from = source.at(row);
      const count = rows.sub(row).min(k.lanes);
      const step = tile.columnStep(operand);
      // Beyond the last column, that one is read again.
      const last = columns.sub(1);
      const lines = range(k.lanes).map((lane) => loadNumbers(from.at(column.add(lane).min(last).mul(step)), 1, count));
      const to = turned.at(row.mul(TURNED_SIDE).add(column));
      for (const [lane, line] of k.transpose(lines).entries()) to.at(lane * TURNED_SIDE).store(line);
    });
  });
  return turned.variable();
}

/** An operand's current row of a tile. Values are lists of one part, or two if complex. */
export class Cursor {
  private readonly row: Pointer;
  private readonly parts: readonly number[];

  constructor(
    private readonly tile: WalkTile,
    origin: Pointer,
    private readonly operand: number,
    dtype: DType,
    readonly access: Access,
  ) {
    const corner = tile.corner(origin, operand);
    this.row = access === "turned" ? turn(tile, corner, operand) : corner;
    this.parts = isComplex(dtype) ? [0, 1] : [0];
  }

  nextRow(): void {
    this.row.advance(this.access === "turned" ? TURNED_SIDE : this.tile.rowStep(this.operand));
  }

  /** A part of the row's first element, in every lane. */
  first(part: number): Numbers {
    return loadNumbers(this.row.at(part), 0);
  }

  load(span: Span): readonly Numbers[] {
    const { k } = this.tile;
    const known = typeof this.access === "number" ? this.access * this.parts.length : Infinity;
    if (!span.count && (known === -1 || (known > 0 && 2 * known <= k.lanes))) {
      const first = this.row.at(span.start.mul(known)).at(span.ahead * known);
      return this.parts.map((part) => pickEvery(k, first.at(part), known));
    }
    if (isStepped(this.access)) {
      const [start, step] = this.strided(span);
      return this.parts.map((part) => loadNumbers(start.at(part), step, span.count));
    }
    if (this.parts.length === 1) return [loadNumbers(this.row.at(span.start).at(span.ahead), 1, span.count)];
    const [low, high] = this.halves(span).map(([start, count]) => start.load(count));
    return low.unzip(high);
  }

  store(span: Span, value: readonly Numbers[]): void {
    if (isStepped(this.access)) {
      const [start, step] = this.strided(span);
      for (const part of this.parts) start.at(part).storeStrided(step, value[part], span.count);
    } else if (this.parts.length === 1) span.store(this.row, value[0]);
    else {
      const zipped = (value[0] as Vector).zip(value[1] as Vector);
      for (const [half, [start, count]] of this.halves(span).entries()) start.store(zipped[half], count);
    }
  }

  private strided({ start, ahead }: Span): [start: Pointer, step: Int] {
    const step = this.tile.columnStep(this.operand);
    return [this.row.at(start.add(ahead).mul(step)), step];
  }

  /** The two vectors that a span of neighbouring complex numbers fills. */
  private halves({ start, ahead, count }: Span): [start: Pointer, count?: Int][] {
    const { lanes } = this.tile.k;
    const first = this.row.at(start.mul(2)).at(2 * ahead);
    const reals = count?.mul(2);
    return [
      [first, reals?.min(lanes)],
      [first.at(lanes), reals?.sub(lanes).max(0)],
    ];
  }
}

/** Cursors for a formula's inputs, which are the first operands and are passed as `inputs`. */
export function inputCursors(
  tile: WalkTile,
  { inputs, lines }: Formula,
  accesses: readonly Access[],
): Map<number, Cursor> {
  const used = new Set(lines.filter(({ op }) => op === "input").map(({ value }) => value));
  const open = (i: number): Cursor =>
    new Cursor(tile, tile.k.input("inputs", storedAs(inputs[i]), i), i, inputs[i], accesses[i]);
  return new Map([...used].map((i) => [i, open(i)]));
}

/** Emits what is the same all along the current row. The function that it returns emits the outputs for a span. */
export function stageRow(
  tile: WalkTile,
  formula: Formula,
  inputs: Map<number, Cursor>,
  use?: Use,
): (span: Span) => Numbers[][] {
  const cursor = (i: number): Cursor => inputs.get(i) as Cursor;
  const emit = stageFormula(tile.k, formula, (i, part) =>
    cursor(i).access === "fixed" ? cursor(i).first(part) : undefined,
  );
  return (span) => {
    const loaded: (readonly Numbers[])[] = [];
    return emit((i, part) => {
      loaded[i] ??= cursor(i).load(span);
      return loaded[i][part];
    }, use);
  };
}
