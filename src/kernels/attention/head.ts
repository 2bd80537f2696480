// One head of one sequence, inside the forward or the backward kernel of attention.
import type { KernelBuilder } from "../../language/builder.js";
import type { Stored } from "../../language/ir.js";
import type { Int, IntLike, Pointer, Vector } from "../../language/values.js";
import { loadAlong } from "../matmul/entries.js";
import { flipped, type MatrixPointer, shifted, times } from "../matmul/matrix-pointer.js";
import { pack, panelsAt } from "../matmul/pack.js";
import { type Order, Stacks } from "../matmul/stack.js";
import { inPlace, multiply, type RegisterTile, tileFor } from "../matmul/tile.js";
import type { Span } from "../stream/sweep.js";
import { threefryLanes } from "../threefry.js";
import { eachListedRun, KEY_BLOCK, type Run, STRIP_ROWS } from "./runs.js";

/** The stacks of matrices that a launch may have. */
export type Name = "q" | "k" | "v" | "y" | "statistics" | "dy" | "dq" | "dk" | "dv" | "mask" | "runs";

/** All that a kernel depends on. */
export interface Variant {
  /** The launch's views, in order. */
  readonly views: readonly {
    readonly name: Name;
    readonly type: Stored;
    readonly order: Order;
    readonly isWritten: boolean;
  }[];
  readonly batchRank: number;
  readonly isCausal: boolean;
  readonly drops: boolean;
  /** Whether a head fills the wide tile. */
  readonly isWide: boolean;
  /** Whether there are enough queries to repay packing the keys. */
  readonly packsKeys: boolean;
}

/** Few queries are bound by memory, and fetch this many rows of values ahead. */
const VALUES_AHEAD = 32;

/** The length of a row of scores, up to a whole vector: with no partial one, no store needs a mask. */
export const wholeVectors = (k: KernelBuilder, length: Int): Int => length.add(k.lanes - 1).and(-k.lanes);

/** The place of an entry. */
export const entryOf = (matrix: MatrixPointer, row: IntLike, column: IntLike = 0): Pointer =>
  shifted(matrix, row, column).start;

/** The matrices of a head, and the steps that both kernels take with them. */
export class Head {
  private readonly scoreTile: RegisterTile;
  private readonly tile: RegisterTile;
  private readonly stacks: Stacks;
  private readonly isMasked: boolean;

  /** `item` numbers the heads in row-major order. */
  constructor(
    private readonly k: KernelBuilder,
    readonly variant: Variant,
    private readonly item: Int,
  ) {
    this.stacks = new Stacks(k, variant.batchRank, item);
    this.scoreTile = tileFor(k.target, 2);
    this.tile = tileFor(k.target, variant.isWide ? Infinity : 2);
    this.isMasked = variant.views.some(({ name }) => name === "mask");
    if (variant.packsKeys)
      k.for(0, k.int("keyBlocks"), 1, (block) => k.local("isPacked", "int32").at(block).storeInt(0));
  }

  /** A matrix from a row on. */
  matrix(name: Name, row: IntLike = 0): MatrixPointer {
    const index = this.variant.views.findIndex((view) => view.name === name);
    const { type, order, isWritten } = this.variant.views[index];
    return shifted(
      this.stacks.matrix(index, this.k[isWritten ? "output" : "input"]("views", type, index), order),
      row,
      0,
    );
  }

  /** A local with a row for each query of a strip, and a column for each key that it sees. */
  local(name: string): MatrixPointer {
    return { start: this.k.local(name), rowStep: this.k.int("scoreStep"), columnStep: 1 };
  }

  /** Emits `body` for each run of keys that any of a strip of queries can see. */
  eachRun(first: Int, rows: Int, body: (run: Run) => void): void {
    const reach = this.reach(first.add(rows));
    if (this.isMasked)
      eachListedRun(this.k, this.matrix("runs", first.shiftRight(Math.log2(STRIP_ROWS))).start, reach, body);
    else body({ start: this.k.counter(0), length: reach, at: this.k.counter(0) });
  }

  /** Packs the transposes of those blocks of a run that no strip has needed yet. `depths` names each one's columns. */
  packRun({ start, length }: Run, depths: Partial<Record<"k" | "v", Int>>): void {
    const { k } = this;
    k.for(start, start.add(length), KEY_BLOCK, (key) => {
      const flag = k.local("isPacked", "int32").at(key.shiftRight(Math.log2(KEY_BLOCK)));
      k.if(flag.loadInt().equal(0), () => {
        flag.storeInt(1);
        for (const name of ["k", "v"] as const) {
          const depth = depths[name];
          const count = k.int("keys").sub(key).min(KEY_BLOCK);
          if (depth)
            pack(k, flipped(this.matrix(name, key)), depth, count, this.packedAt(name, key, depth), this.panelWidth);
        }
      });
    });
  }

  /** Writes `a` times the packed transpose of a run of keys or values to a local, up to a whole vector of columns. */
  score(a: MatrixPointer, name: "k" | "v", c: MatrixPointer, rows: Int, depth: Int, { start, length, at }: Run): void {
    const { k } = this;
    const b = panelsAt(k, this.packedAt(name, start, depth), depth, this.panelWidth);
    multiply(k, this.scoreTile, { a, b, c: shifted(c, 0, at), rows, columns: wholeVectors(k, length), depth });
  }

  /** Writes, or adds, `a × b` where `b` and `c` have `columns`. */
  product(
    a: MatrixPointer,
    b: MatrixPointer,
    c: MatrixPointer,
    [rows, depth, columns]: readonly Int[],
    adds?: Int,
  ): void {
    const lead = this.variant.packsKeys ? undefined : times(VALUES_AHEAD, b.rowStep);
    multiply(this.k, this.tile, { a, b: { ...inPlace(this.k, this.tile, b), lead }, c, rows, columns, depth, adds });
  }

  /** Zeroes the rows of a matrix that sums over runs, if there may be none to write it. */
  clearIfMasked(matrix: MatrixPointer, rows: Int, columns: Int): void {
    const { k } = this;
    if (!this.isMasked) return;
    k.for(0, rows, 1, (row) => k.eachVector(columns, (column, count) => entryOf(matrix, row, column).store(0, count)));
  }

  /** A function that scales and masks a query's raw scores in a run. It may be given whole vectors, beyond the run. */
  masking(query: Int, { start, length }: Run): (span: Span, raw: Vector) => Vector {
    const { k } = this;
    const scale = k.number("scale");
    const seen = this.reach(query.add(1)).sub(start).min(length).toVector();
    const entries = this.isMasked && shifted(this.matrix("mask", query), 0, start);
    return (span, raw) => {
      let score = raw.mul(scale);
      if (entries) {
        const column = span.start.add(span.ahead);
        const place = entries.start.at(times(entries.columnStep, column));
        const entry = loadAlong(place, entries.columnStep, length.sub(column).min(k.lanes));
        score = place.stored === "uint8" ? entry.notEqual(0).select(score, -Infinity) : score.add(entry);
      }
      return span.positions().less(seen).select(score, -Infinity);
    };
  }

  /**
   * Draws what dropout multiplies a query's weights by in a run: the very numbers that `dropout` would draw for the
   * whole stack of weights. They last until the next call.
   */
  drawDropout(query: Int, { start, length }: Run): Pointer {
    const { k } = this;
    const row = this.item.mul(k.int("queries")).add(query);
    // A counter gives two draws, so a row that starts at an odd place starts with the second.
    const skipped = row.and(k.int("keys")).and(1);
    const firstCounter = row.toInts().mul(k.int("keys").toInts()).add(start.toInts()).shiftRightUnsigned(1);
    const [key0, key1] = [0, 1].map((i) => k.input("dropoutKey", "int32").at(i).loadIntsSplat());
    const factors = k.local("factors");
    k.for(0, length.add(skipped), 2 * k.lanes, (place) => {
      const counters = firstCounter.add(place.shiftRight(1).toInts()).add(k.laneIndices());
      const [even, odd] = threefryLanes(key0, key1, counters);
      for (const [half, bits] of even.zip(odd).entries()) {
        const stays = bits
          .field(8, 24)
          .toFloats(32)
          .mul(2 ** -24)
          .greaterEqual(k.number("dropoutP"));
        factors
          .at(place)
          .at(half * k.lanes)
          .store(stays.select(k.number("dropoutScale"), 0));
      }
    });
    // What lies beyond the run meets weights of 0, and must not be NaN.
    factors.at(length.add(skipped)).store(0);
    return factors.at(skipped);
  }

  private get panelWidth(): number {
    return this.scoreTile.vectors * this.k.lanes;
  }

  private packedAt(name: "k" | "v", key: Int, depth: Int): Pointer {
    return this.k.local(`${name}Panels`).at(key.mul(wholeVectors(this.k, depth)));
  }

  /** How many keys the queries before `end` can see. */
  private reach(end: Int): Int {
    return this.variant.isCausal ? end.min(this.k.int("keys")) : this.k.int("keys");
  }
}
