// Which keys a mask leaves visible. Attention works on those alone, so a long cache costs what is in use of it.
import { sizeOf } from "../../core/shape.js";
import { broadcastView, relayout, type View } from "../../core/view.js";
import { kernelFor } from "../../engines/kernel-cache.js";
import { launch, temporary } from "../../engines/launch.js";
import type { KernelBuilder } from "../../language/builder.js";
import { type Stored, storedAs } from "../../language/ir.js";
import type { Int, Mask, Pointer } from "../../language/values.js";
import { loadAlong } from "../matmul/entries.js";
import { type MatrixPointer, shifted, times } from "../matmul/matrix-pointer.js";
import { type Order, orderOf, Stacks, stackArguments, withoutRepeats } from "../matmul/stack.js";

/** The queries that are worked on together. */
export const STRIP_ROWS = 32;
/** Keys are skipped this many at a time: a whole number of panels on every machine. */
export const KEY_BLOCK = 32;

/** Consecutive keys. The scores of a strip's runs lie side by side, and those of this one start `at` that column. */
export interface Run {
  readonly start: Int;
  readonly length: Int;
  readonly at: Int;
}

interface Variant {
  readonly batchRank: number;
  readonly type: Stored;
  readonly order: Order;
}

/** Emits a search of some columns of a mask, row by row, which sets `found` to 1 at the first entry that is visible. */
function search(k: KernelBuilder, mask: MatrixPointer, rows: Int, columns: Int, found: Int): void {
  const isBool = mask.start.stored === "uint8";
  const visibleAt = (line: Pointer, column: Int, count?: Int): Mask => {
    const entries = loadAlong(line.at(times(mask.columnStep, column)), mask.columnStep, count);
    const isVisible = entries.notEqual(isBool ? 0 : -Infinity);
    return count ? isVisible.and(k.firstLanes(count)) : isVisible;
  };
  const line = mask.start.variable();
  const left = rows.variable();
  const stopIf = (isVisible: Mask): void =>
    k.if(isVisible.any(), () => {
      found.set(1);
      left.set(0);
    });
  const byEntries = (): void => k.eachVector(columns, (column, count) => stopIf(visibleAt(line, column, count)));
  const byWords = (): void => {
    const words = KEY_BLOCK / 4;
    for (let word = 0; word < words; word += k.lanes) {
      stopIf(
        line
          .as("int32")
          .at(word)
          .loadInts(words < k.lanes ? words : undefined)
          .notEqual(0),
      );
    }
  };
  k.while(left.greater(0), () => {
    if (isBool && mask.columnStep === 1) k.if(columns.equal(KEY_BLOCK), byWords, byEntries);
    else byEntries();
    line.advance(mask.rowStep);
    left.set(left.sub(1));
  });
}

function build(k: KernelBuilder, { batchRank, type, order }: Variant): void {
  const strip = k.block().mod(k.int("strips"));
  const stacks = new Stacks(k, batchRank, k.block().div(k.int("strips")));
  const mask = shifted(stacks.matrix(0, k.input("views", type, 0), order), strip.mul(STRIP_ROWS), 0);
  const list = shifted(stacks.matrix(1, k.output("views", "int32", 1), "rowMajor"), strip, 0).start;
  const rows = k.int("queries").sub(strip.mul(STRIP_ROWS)).min(STRIP_ROWS);
  const [edges, wasFound] = [k.counter(0), k.counter(0)];
  const addEdge = (key: Int): void => {
    list.at(edges).at(1).storeInt(key);
    edges.set(edges.add(1));
  };
  k.for(0, k.int("keys"), KEY_BLOCK, (key) => {
    const found = k.counter(0);
    search(k, shifted(mask, 0, key), rows, k.int("keys").sub(key).min(KEY_BLOCK), found);
    k.if(found.notEqual(wasFound), () => addEdge(key));
    wasFound.set(found);
  });
  k.if(wasFound.equal(1), () => addEdge(k.int("keys")));
  list.storeInt(edges);
}

/**
 * For a mask [..., queries, keys], a list for each strip of queries: how many numbers follow, and then the first key of
 * each run and the key after its last. What the mask repeats by broadcasting is searched once.
 */
export function findRuns(given: View): View {
  const batch = given.shape.slice(0, -2);
  const [allQueries, keys] = given.shape.slice(-2);
  const queries = given.steps[batch.length] === 0 ? 1 : allQueries;
  const mask = withoutRepeats(relayout(given, [...batch, queries, keys], given.steps));
  const [strips, room] = [Math.ceil(queries / STRIP_ROWS), Math.ceil(keys / KEY_BLOCK) + 2];
  const runs = temporary("int32", [...mask.shape.slice(0, -2), strips, room]);
  const variant: Variant = { batchRank: batch.length, type: storedAs(mask.dtype), order: orderOf(mask) };
  const laneType = mask.dtype === "float64" ? "float64" : "float32";
  const kernel = kernelFor("visible keys", laneType, JSON.stringify(variant), (k) => build(k, variant));
  launch(kernel, sizeOf(runs.shape) / room, sizeOf(mask.shape), stackArguments([mask, runs]), {
    strips,
    queries,
    keys,
  });
  return broadcastView(runs, [...batch, Math.ceil(allQueries / STRIP_ROWS), room]);
}

/** Emits a loop over the runs of a list, as far as they lie before the key `reach`. */
export function eachListedRun(k: KernelBuilder, list: Pointer, reach: Int, body: (run: Run) => void): void {
  const at = k.counter(0);
  k.for(0, list.loadInt(), 2, (edge) => {
    const start = list.at(edge).at(1).loadInt();
    const length = list.at(edge).at(2).loadInt().min(reach).sub(start);
    k.if(length.greater(0), () => body({ start, length, at }));
    at.set(at.add(length));
  });
}
