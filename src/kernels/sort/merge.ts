// A merge sort of rows of int32 or int64 keys. Tiles are sorted in registers, segments in the cache, and the rest by
// passes over memory.
import type { LaneType } from "../../core/dtype.js";
import { range, roundUp } from "../../core/shape.js";
import type { View } from "../../core/view.js";
import { kernelFor } from "../../engines/kernel-cache.js";
import { launch, temporary } from "../../engines/launch.js";
import { currentEngine } from "../../engines/select.js";
import type { KernelBuilder } from "../../language/builder.js";
import { lanesOf } from "../../language/ir.js";
import type { Int, IntVector, Pointer } from "../../language/values.js";
import { sweep } from "../stream/sweep.js";
import { mergeRuns, sortAcross, sortTile } from "./networks.js";

/** The dtypes of keys. */
export type KeyType = "int32" | "int64";

/** Rows up to this long are sorted side by side, one in each lane. */
const LONGEST_SHORT_ROW = 64;
/** A segment and its twin fit in the second-level cache. */
const SEGMENT_KEYS = 16_384;
/** How many vectors a step of a merge takes in. Fewer would leave the processor waiting for each result. */
const CHUNK_VECTORS = 4;
const BLOCK_KEYS = 4096;
/** What a key costs in one pass, in the units of `launch`. */
const PASS_WORK = 16;

/** The kernels whose lanes are as wide as these keys. */
export const laneTypeOfKeys = (keyType: KeyType): LaneType => (keyType === "int32" ? "float32" : "float64");

const tileVectors = (lanes: number): number => Math.max(lanes, 2 * CHUNK_VECTORS);

/** How long rows of `length` keys must be made, by adding the largest key, for `sortKeys` to take them. */
export function paddedLength(keyType: KeyType, length: number): number {
  const lanes = lanesOf(currentEngine().target, laneTypeOfKeys(keyType));
  return roundUp(length, length <= LONGEST_SHORT_ROW ? 4 : lanes * tileVectors(lanes));
}

const loadRun = (k: KernelBuilder, from: Pointer, vectors: number): IntVector[] =>
  range(vectors).map((i) => from.at(i * k.lanes).loadInts());

function storeRun(k: KernelBuilder, to: Pointer, run: readonly IntVector[]): void {
  for (const [i, vector] of run.entries()) to.at(i * k.lanes).store(vector);
}

/**
 * Merges the runs that lie before and after `middle`; the second may be empty. Each step takes a chunk from the run
 * with the smaller next key, merges it with the chunk in hand, and stores the lower half.
 */
function emitMerge(k: KernelBuilder, from: Pointer, to: Pointer, middle: Int, end: Int): void {
  const chunk = CHUNK_VECTORS * k.lanes;
  const held = loadRun(k, from, CHUNK_VECTORS).map((vector) => vector.variable());
  const [left, right, out] = [k.counter(chunk), middle.variable(), to.variable()];
  const last = end.sub(1);
  k.for(chunk, end, chunk, () => {
    const [a, b] = [left, right].map((place) => from.at(place.min(last)).loadIntsSplat());
    const takesRight = b.less(a).bits().and(1).variable();
    k.if(left.equal(middle), () => takesRight.set(1));
    k.if(right.equal(end), () => takesRight.set(0));
    const next = loadRun(k, from.at(right.sub(left).mul(takesRight).add(left)), CHUNK_VECTORS);
    const taken = takesRight.mul(chunk);
    right.set(right.add(taken));
    left.set(left.add(chunk).sub(taken));
    const merged = mergeRuns(k, held, next);
    storeRun(k, out, merged.slice(0, CHUNK_VECTORS));
    out.advance(chunk);
    for (const [i, vector] of held.entries()) vector.set(merged[CHUNK_VECTORS + i]);
  });
  storeRun(k, out, held);
}

/** Visits the block's pieces, when each row is cut into pieces of `span` keys. */
function eachPiece(k: KernelBuilder, visit: (start: Int, size: Int) => void): void {
  const first = k.block().mul(k.int("blockPieces"));
  k.for(first, first.add(k.int("blockPieces")).min(k.int("pieces")), 1, (piece) => {
    const column = piece.mod(k.int("rowPieces")).mul(k.int("span"));
    const start = piece.div(k.int("rowPieces")).mul(k.int("length")).add(column);
    visit(start, k.int("length").sub(column).min(k.int("span")));
  });
}

function buildSegments(k: KernelBuilder, keyType: KeyType): void {
  const vectors = tileVectors(k.lanes);
  eachPiece(k, (start, size) => {
    const segment = k.update("keys", keyType).at(start);
    const [from, to] = [segment.variable(), k.local("twin", keyType).variable()];
    const swap = (): void => {
      const other = from.variable();
      from.set(to);
      to.set(other);
    };
    const eachPass = (pass: (width: Int) => void): void => {
      const width = k.counter(vectors * k.lanes);
      k.while(width.less(size), () => {
        pass(width);
        swap();
        width.set(width.mul(2));
      });
    };
    // The tiles go to whichever side makes the last pass end in the segment itself.
    eachPass(() => {});
    k.for(0, size, vectors * k.lanes, (i) => storeRun(k, from.at(i), sortTile(k, loadRun(k, segment.at(i), vectors))));
    eachPass((width) =>
      k.for(0, size, width.mul(2), (i) => {
        const rest = size.sub(i);
        emitMerge(k, from.at(i), to.at(i), rest.min(width), rest.min(width.mul(2)));
      }),
    );
  });
}

function buildPass(k: KernelBuilder, keyType: KeyType): void {
  eachPiece(k, (start, size) => {
    const [from, to] = [k.input("keys", keyType).at(start), k.output("merged", keyType).at(start)];
    emitMerge(k, from, to, size.min(k.int("width")), size);
  });
}

function buildShortRows(k: KernelBuilder, keyType: KeyType, length: number): void {
  const first = k.block().mul(k.int("blockRows"));
  const end = first.add(k.int("blockRows")).min(k.int("rows"));
  const keys = k.update("keys", keyType);
  sweep(
    k,
    end,
    1,
    ({ start, count }) => {
      const row = keys.at(start.mul(length));
      const sorted = sortAcross(range(length).map((i) => row.at(i).loadIntsStrided(length, count)));
      for (const [i, column] of sorted.entries()) row.at(i).storeStrided(length, column, count);
    },
    first,
  );
}

/** Sorts the rows of a row-major matrix whose length `paddedLength` gave. The result is `keys`, or a temporary. */
export function sortKeys(keys: View): View {
  const keyType = keys.dtype as KeyType;
  const laneType = laneTypeOfKeys(keyType);
  const [rows, length] = keys.shape;
  const work = PASS_WORK * rows * length;
  if (length <= LONGEST_SHORT_ROW) {
    const blockRows = roundUp(BLOCK_KEYS / length, 16);
    const kernel = kernelFor("sort short rows", laneType, `${length}`, (k) => buildShortRows(k, keyType, length));
    launch(kernel, Math.ceil(rows / blockRows), 4 * work, { keys, rows, blockRows });
    return keys;
  }
  const cutInto = (span: number) => {
    const [rowPieces, blockPieces] = [Math.ceil(length / span), Math.ceil(BLOCK_KEYS / span)];
    const pieces = rows * rowPieces;
    return { length, span, rowPieces, blockPieces, pieces, blocks: Math.ceil(pieces / blockPieces) };
  };
  const segments = cutInto(Math.min(length, SEGMENT_KEYS));
  const sortSegments = kernelFor("sort segments", laneType, "", (k) => buildSegments(k, keyType));
  launch(sortSegments, segments.blocks, 4 * work, segments, { keys, twin: segments.span });
  if (length <= SEGMENT_KEYS) return keys;
  const pass = kernelFor("merge runs", laneType, "", (k) => buildPass(k, keyType));
  const sides = [keys, temporary(keyType, keys.shape)];
  for (let width = SEGMENT_KEYS; width < length; width *= 2, sides.reverse()) {
    const pairs = cutInto(Math.min(2 * width, length));
    launch(pass, pairs.blocks, work, pairs, { keys: sides[0], merged: sides[1], width });
  }
  return sides[0];
}
