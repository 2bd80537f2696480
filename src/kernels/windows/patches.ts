// What the window sees at a tile of places, laid out in local memory so that each tap of each channel is a run with an
// entry for each place. A channel is copied once for each column of the window. The window's rows then need no copies
// of their own: they are the same "band" of copied rows, read from further down. A stride down takes a band for each
// of its phases.
import { roundUp } from "../../core/shape.js";
import type { KernelBuilder } from "../../language/builder.js";
import type { Int, Pointer } from "../../language/values.js";
import { times } from "../matmul/matrix-pointer.js";
import { copyRun, fillLocal, insideOf } from "./rows.js";
import { spanOf, strideAcross, type Window } from "./window.js";

/** No vector is longer. */
export const MOST_LANES = 16;

/** The length of a row of local memory: an odd number of cache lines, so that rows fall into different sets. */
export const localStep = (length: number): number => roundUp(length + MOST_LANES, 2 * MOST_LANES) - MOST_LANES;

/** The places of a tile: whole rows of the output, or a piece of one row. */
export interface TileShape {
  readonly tileRows: number;
  readonly tileColumns: number;
}

/** The arguments of `Patches`, for `chunk` channels at a time. Without `mayShare`, each row of the window has a band. */
export function patchLayout(window: Window, { tileRows, tileColumns }: TileShape, chunk: number, mayShare = true) {
  const { size, stride, dilation } = window;
  const sharedRows = tileRows + Math.floor((spanOf(window)[0] - 1) / stride[0]);
  const isShared = mayShare && stride[0] * sharedRows < size[0] * tileRows;
  const [bands, bandRows] = isShared ? [stride[0], sharedRows] : [size[0], tileRows];
  const runStep = localStep(bandRows * tileColumns);
  return {
    tileRows,
    tileColumns,
    bands,
    bandRows,
    /** The rows of the image from the start of one band to that of the next. */
    bandGap: isShared ? 1 : dilation[0],
    /** Row i of the window is in band i × `rowGap` mod `bands`, and as far down as the quotient says. */
    rowGap: isShared ? dilation[0] : 1,
    runStep,
    patches: bands * size[1] * chunk * runStep + tileColumns + 2 * MOST_LANES,
    offsets: size[0] * size[1] * chunk,
  };
}

/** In a kernel: one tile of the output of an image. */
export class Patches {
  readonly rows: Int;
  readonly columns: Int;
  /** How many places there are, and the first one's number in a channel of the output. */
  readonly count: Int;
  readonly place: Int;
  readonly row: Int;
  readonly column: Int;

  /** `stride` is the class of the stride across. */
  constructor(
    private readonly k: KernelBuilder,
    private readonly stride: number,
    tile: Int,
  ) {
    this.row = tile.div(k.int("tilesAcross")).mul(k.int("tileRows"));
    this.column = tile.mod(k.int("tilesAcross")).mul(k.int("tileColumns"));
    this.rows = k.int("outHeight").sub(this.row).min(k.int("tileRows"));
    this.columns = k.int("outWidth").sub(this.column).min(k.int("tileColumns"));
    this.count = this.rows.mul(this.columns);
    this.place = this.row.mul(k.int("outWidth")).add(this.column);
  }

  /**
   * Fills the local "patches" from some channels, in the order [band, column of the window, channel]. Whole vectors are
   * stored in the order of their addresses, so what one spills is overwritten by the next.
   */
  gather(images: Pointer, channels: Int): void {
    const { k, stride } = this;
    const run = k.local("patches").variable();
    const rows = this.rows.add(k.int("bandRows")).sub(k.int("tileRows"));
    k.for(0, k.int("bands"), 1, (band) => {
      const top = this.row
        .mul(k.int("stride", 0))
        .add(band.mul(k.int("bandGap")))
        .sub(k.int("before", 0));
      const [firstRow, endRow] = insideOf(top, k.int("stride", 0), rows, k.int("height"));
      k.for(0, k.int("size", 1), 1, (tap) => {
        const left = tap
          .mul(k.int("dilation", 1))
          .add(times(this.column, strideAcross(k, stride)))
          .sub(k.int("before", 1));
        const [first, end] = insideOf(left, strideAcross(k, stride), this.columns, k.int("width"));
        const corner = top
          .add(firstRow.mul(k.int("stride", 0)))
          .mul(k.int("width"))
          .add(left)
          .add(times(first, strideAcross(k, stride)));
        const channel = images.at(corner).variable();
        const [pitch, count, down] = [this.columns, end.sub(first), k.int("stride", 0).mul(k.int("width"))];
        const [head, tail] = [firstRow, endRow].map((row) => row.mul(pitch).add(first));
        const stored = count.add(k.lanes - 1).and(-k.lanes);
        k.for(0, channels, 1, () => {
          fillLocal(k, run, 0, head);
          const from = channel.variable();
          k.for(head, tail, pitch, (start) => {
            const to = run.at(start);
            copyRun(k, stride, from, to, count);
            fillLocal(k, to, stored, pitch);
            from.advance(down);
          });
          fillLocal(k, run, tail, rows.mul(pitch));
          run.advance(k.int("runStep"));
          channel.advance(k.int("height").mul(k.int("width")));
        });
      });
    });
  }

  /** Fills the local "offsets" with where each run begins, in the order of a filter: [channel, row, column]. */
  listOffsets(channels: Int): void {
    const { k } = this;
    const taps = k.int("size", 0).mul(k.int("size", 1));
    const entry = k.local("offsets", "int32").variable();
    k.for(0, k.int("size", 0), 1, (row) => {
      const down = row.mul(k.int("rowGap"));
      const [band, shift] = [down.mod(k.int("bands")), down.div(k.int("bands")).mul(this.columns)];
      k.for(0, k.int("size", 1), 1, (column) => {
        const runStep = k.int("runStep");
        const offset = band.mul(k.int("size", 1)).add(column).mul(channels).mul(runStep).add(shift).variable();
        k.for(0, channels.mul(taps), taps, (i) => {
          entry.at(i).storeInt(offset);
          offset.set(offset.add(runStep));
        });
        entry.advance(1);
      });
    });
  }
}
