// Resampling along one axis: each place of the result is a weighted sum of a few entries, its taps.
import type { LaneType } from "../core/dtype.js";
import { sizeOf } from "../core/shape.js";
import type { View } from "../core/view.js";
import { kernelFor } from "../engines/kernel-cache.js";
import { launch } from "../engines/launch.js";
import type { KernelBuilder } from "../language/builder.js";
import { contiguousView } from "./map.js";
import { eachRow, rowBlocks } from "./rows/rows.js";
import { sweep } from "./stream/sweep.js";

/** The taps of every place, as tables of shape [taps, places]. A place with fewer taps has weights of 0 for the rest. */
export interface TapTables {
  /** int32, and in range. */
  readonly indices: View;
  /** In the dtype of the data. */
  readonly weights: View;
  /** How many taps each place has, as int32. */
  readonly counts: View;
}

/** Along the last axis: the lanes are neighbouring places, and gather their taps. */
function buildAcross(k: KernelBuilder): void {
  eachRow(k, (row, start, places) => {
    const source = k.input("x").at(row.mul(k.int("length")));
    sweep(k, places, 1, (span) => {
      const sum = k.constant(0).variable();
      k.for(0, k.int("taps").mul(places), places, (tap) => {
        const weight = span.load(k.input("weights").at(tap));
        const indices = k.input("indices", "int32").at(tap.add(span.start)).loadInts(span.count);
        sum.set(weight.equal(0).select(sum, source.gather(indices, span.count).mulAdd(weight, sum)));
      });
      span.store(k.output("y").at(start), sum);
    });
  });
}

/** Along any other axis: each tap adds a whole row. */
function buildDown(k: KernelBuilder): void {
  eachRow(k, (row, start, columns) => {
    const places = k.int("places");
    const place = row.mod(places);
    const source = k.input("x").at(row.div(places).mul(k.int("length")).mul(columns));
    const target = k.output("y").at(start);
    const count = k.input("counts", "int32").at(place).loadInt();
    sweep(k, columns, 4, (span) => span.store(target, 0));
    k.for(place, count.mul(places), places, (tap) => {
      const weight = k.input("weights").at(tap).loadSplat();
      const from = source.at(k.input("indices", "int32").at(tap).loadInt().mul(columns));
      sweep(k, columns, 4, (span) => span.store(target, span.load(from).mulAdd(weight, span.load(target))));
    });
  });
}

/** Writes the row-major `y`, which has the shape of the float32 or float64 `x` but along the axis. */
export function resampleKernel(axis: number, { indices, weights, counts }: TapTables, x: View, y: View): void {
  const size = sizeOf(y.shape);
  if (size === 0) return;
  const [taps, places] = indices.shape;
  const inner = sizeOf(y.shape.slice(axis + 1));
  const blocks = inner === 1 ? rowBlocks(size / places, places) : rowBlocks(size / inner, inner);
  const kernel = kernelFor("resample", y.dtype as LaneType, `${inner === 1}`, inner === 1 ? buildAcross : buildDown);
  const named = { x: contiguousView(x), y, indices, weights, counts, taps, places, length: x.shape[axis] };
  launch(kernel, blocks.blocks, 4 * taps * size, named, blocks);
}
