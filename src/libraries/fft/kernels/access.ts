// Moves elements between memory and vectors that hold one element of each of several lines.
import { range } from "../../../core/shape.js";
import type { KernelBuilder } from "../../../language/builder.js";
import type { Int, Pointer, Vector } from "../../../language/values.js";

/** Which elements are neighbours in memory: those at the same place in adjacent lines, those of a line, or none. */
export type Layout = "across" | "along" | "scattered";

/** A group of lines in memory, one for each lane. Steps count floats. */
export interface Lines {
  readonly layout: Layout;
  /** Floats in an element: 2 for complex. */
  readonly width: number;
  readonly start: Pointer;
  readonly lineStep: Int;
  readonly elementStep: Int;
  /** Elements in each line. */
  readonly length: Int;
  /** How many lanes have a line. */
  readonly count: Int;
}

/** Code for each way to move elements. It gets the place in the first line, and the index of the element there. */
type Movers = Record<Layout, (place: Pointer, index: Int) => void>;

/** Covers the lines in their own layout as far as whole vectors fit, and goes on float by float. */
function sweep(k: KernelBuilder, lines: Lines, movers: Movers): void {
  const [place, index] = [lines.start.variable(), k.counter(0)];
  const repeat = (layout: Layout): void => {
    const elements = layout === "along" ? k.lanes / lines.width : 1;
    k.while(index.lessEqual(lines.length.sub(elements)), () => {
      movers[layout](place, index);
      place.advance(layout === "along" ? k.lanes : lines.elementStep);
      index.set(index.add(elements));
    });
  };
  if (lines.layout !== "scattered" && k.lanes > 1) k.if(lines.count.equal(k.lanes), () => repeat(lines.layout));
  repeat("scattered");
}

/** Calls `visit` with the same place in each line. */
function downLines<T>(k: KernelBuilder, place: Pointer, step: Int, visit: (place: Pointer, lane: number) => T): T[] {
  const inLine = place.variable();
  return range(k.lanes).map((lane) => {
    if (lane > 0) inLine.advance(step);
    return visit(inLine, lane);
  });
}

/** Hands each element of the lines to `take`, as one vector for each of its parts. */
export function readLines(k: KernelBuilder, lines: Lines, take: (index: Int, parts: readonly Vector[]) => void): void {
  const { width, lineStep, count } = lines;
  sweep(k, lines, {
    across: (place, index) => take(index, width === 1 ? [place.load()] : place.load().unzip(place.at(k.lanes).load())),
    along(place, index) {
      const parts = k.transpose(downLines(k, place, lineStep, (inLine) => inLine.load()));
      for (let i = 0; i < k.lanes / width; i++) take(index.add(i), parts.slice(i * width, (i + 1) * width));
    },
    scattered(place, index) {
      const parts = range(width).map((part) => place.at(part).loadStrided(lineStep, count));
      take(index, parts);
    },
  });
}

/** Fills the lines with what `give` returns for each element. Real lines take the first part alone. */
export function writeLines(k: KernelBuilder, lines: Lines, give: (index: Int) => readonly Vector[]): void {
  const { width, lineStep, count } = lines;
  const partsAt = (index: Int): Vector[] => give(index).slice(0, width);
  sweep(k, lines, {
    across(place, index) {
      const parts = partsAt(index);
      const vectors = width === 1 ? parts : parts[0].zip(parts[1]);
      for (const [i, vector] of vectors.entries()) place.at(i * k.lanes).store(vector);
    },
    along(place, index) {
      const rows = k.transpose(range(k.lanes / width).flatMap((i) => partsAt(index.add(i))));
      downLines(k, place, lineStep, (inLine, lane) => inLine.store(rows[lane]));
    },
    scattered(place, index) {
      for (const [part, vector] of partsAt(index).entries()) place.at(part).storeStrided(lineStep, vector, count);
    },
  });
}
